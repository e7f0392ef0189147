import nibabel
import numpy as np
import pytest

import tumordet
from support.fakes import fake_detector
from support.visits import ball_ml, head_scan


def nifti_of(scan):
    geometry, affine = scan.geometry, np.eye(4)
    affine[:3] = np.column_stack(
        [geometry.across, geometry.down, np.subtract(*geometry.origins[[1, 0]]), geometry.origins[0]]
    )
    return nibabel.Nifti1Image(scan.pixels.T, np.diag([-1, -1, 1, 1]) @ affine)


def test_a_result_and_an_image_are_compared_with_the_results_model(tmp_path):
    earlier, later = (
        nifti_of(head_scan([((20, 20, 0), radius)], steps=(4, 2, 2), noise=radius)) for radius in (10, 15)
    )
    follow_up = tumordet.compare(fake_detector().predict(earlier), later, tmp_path)
    (lesion,) = follow_up.lesions
    assert (follow_up.model.name, lesion.status) == ("fake", "changed")
    assert lesion.change_ml == pytest.approx(ball_ml(15) - ball_ml(10), rel=0.15)
    assert (tmp_path / "follow_up.pdf").read_bytes().startswith(b"%PDF")
