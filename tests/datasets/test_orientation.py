import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tumordet.datasets.orientation import orientation_for, plane_of

LEFT, BACK, TOP = np.eye(3)
VIEWS = {"axial": (BACK, LEFT), "coronal": (-TOP, LEFT), "sagittal": (-TOP, BACK)}
PICTURE = np.arange(12).reshape(3, 4)


@given(st.tuples(*[st.floats(-20, 20)] * 3))
def test_any_storage_of_a_tilted_slice_comes_upright(degrees):
    tilt = Rotation.from_euler("xyz", degrees, degrees=True)
    for plane, directions in VIEWS.items():
        stored, (down, across) = PICTURE, tilt.apply(directions) * [[0.4], [3.0]]
        for step in range(8):
            if step % 2:
                stored, down, across = stored.T, across, down
            else:
                stored, down = stored[::-1], -down
            assert plane_of(down, across) == plane
            np.testing.assert_array_equal(orientation_for(down, across).apply(stored), PICTURE)
