import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from support.fakes import head
from support.scans import peak_memory, phantom, refusal
from tumordet.core.errors import InputError
from tumordet.datasets.formats.pictures import read_picture
from tumordet.datasets.reading import read_scan

GREY = head()[0]
DEEP = GREY.astype(np.uint16) * 16 + np.arange(80, dtype=np.uint16) % 16  # all of 12 bits


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_twelve_bits_keep_their_depth(tmp_path, name, channels):
    cv2.imwrite(str(tmp_path / name), np.dstack([DEEP, DEEP, DEEP, np.full_like(DEEP, 65535)][:channels]))
    np.testing.assert_array_equal(read_picture(tmp_path / name), DEEP, strict=True)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.bmp"), ("RGB", "a.BMP"), ("P", "a.bmp"), ("RGB", "a.png"), ("RGBA", "a.png"), ("LA", "a.png"),
        ("P", "a.png"), ("L", "tête 脑.PNG"), ("RGBA", "a.tiff"), ("P", "a.tif"), ("CMYK", "a.tif"), ("RGB", "a.webp"),
    ],
)  # fmt: skip
def test_every_mode_reads_as_the_grey_file(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, lossless=True)
    scan = read_scan(tmp_path / name)
    np.testing.assert_array_equal(scan.pixels, GREY[None], strict=True)
    assert (scan.spacing, scan.geometry) == (None, None)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_modes(tmp_path, mode, progressive):
    Image.fromarray(GREY).convert(mode).save(tmp_path / "a.JPG", quality=100, progressive=progressive)
    np.testing.assert_allclose(read_picture(tmp_path / "a.JPG").astype(int), GREY, atol=3)


def test_colour_becomes_luma(tmp_path):
    colour = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8))
    colour.save(tmp_path / "a.png")
    np.testing.assert_allclose(read_picture(tmp_path / "a.png").astype(int), np.array(colour.convert("L")), atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    Image.fromarray(np.rot90(GREY)).save(tmp_path / name, exif=exif, quality=100)
    np.testing.assert_allclose(read_picture(tmp_path / name).astype(int), GREY, atol=2)


@pytest.mark.parametrize("name", ["really_png.jpg", "no_suffix"])
def test_content_counts_and_not_the_name(tmp_path, name):
    Image.fromarray(GREY).save(tmp_path / name, "PNG")
    np.testing.assert_array_equal(read_scan(tmp_path / name).pixels[0], GREY)


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<i2", "<i4", "<u4", "<f4", "<f8"])
def test_tiff_sample_types(tmp_path, dtype):
    values = (DEEP.astype(int) - (0 if "u" in dtype else 500)).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", values, byteorder=dtype[0])
    pixels = read_picture(tmp_path / "a.tif")
    np.testing.assert_array_equal(pixels, values)
    assert pixels.dtype in (np.uint16, np.int16, np.float32)


@pytest.mark.parametrize("pixels", [GREY, DEEP])
def test_white_is_zero_tiff_is_inverted_once(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", ~pixels, photometric="miniswhite")
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif"), pixels)


def test_multi_page_tiff_is_a_volume_without_its_thumbnail(tmp_path):
    volume = phantom()[0]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1, metadata=None)
        for page in volume:
            tiff.write(page, metadata=None)
    np.testing.assert_array_equal(read_scan(tmp_path / "a.tif").pixels, volume)
    with pytest.raises(InputError, match="6 pages"):
        read_picture(tmp_path / "a.tif")


def test_pages_that_make_no_volume_are_refused(tmp_path):
    volume = phantom()[0]
    Image.fromarray(GREY).save(tmp_path / "mixed.tif", save_all=True, append_images=[Image.fromarray(GREY.T)])
    tifffile.imwrite(tmp_path / "hyper.tif", volume.reshape(3, 2, 96, 80), imagej=True)
    tifffile.imwrite(tmp_path / "one_page.tif", volume, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    Image.fromarray(GREY).save(tmp_path / "moving.png", save_all=True, append_images=[Image.fromarray(~GREY)])
    assert "differ in size" in refusal(tmp_path / "mixed.tif")
    assert "hyperstack" in refusal(tmp_path / "hyper.tif")
    assert "several slices in one page" in refusal(tmp_path / "one_page.tif")
    assert "animation" in refusal(tmp_path / "moving.png")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.webp", "pages.tif"])
def test_cut_off_anywhere_is_one_error_and_nothing_printed(tmp_path, name, capfd):
    path = tmp_path / name
    pages = {"save_all": True, "append_images": [Image.fromarray(GREY)] * 3} if name == "pages.tif" else {}
    Image.fromarray(GREY).save(path, **pages)
    whole = path.read_bytes()
    for share in (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99):
        path.write_bytes(whole[: int(len(whole) * share)])
        assert refusal(path) == f"{path}: cut off, damaged or not a picture"
    assert capfd.readouterr().err == ""


def test_jpeg_that_ends_in_zeros_is_cut_off_but_a_trailer_is_harmless(tmp_path):
    whole = cv2.imencode(".jpg", GREY)[1].tobytes()
    (tmp_path / "zeros.jpg").write_bytes(whole[: len(whole) // 2] + bytes(50_000))
    (tmp_path / "trailer.jpg").write_bytes(whole + b"a camera's own data")
    assert "cut off" in refusal(tmp_path / "zeros.jpg")
    assert read_picture(tmp_path / "trailer.jpg").shape == GREY.shape


def test_giant_pictures_are_refused_from_the_header(tmp_path):
    png = bytearray(cv2.imencode(".png", GREY)[1])
    png[16:24] = struct.pack(">II", 30000, 30000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = cv2.imencode(".jpg", GREY)[1].tobytes().replace(struct.pack(">HH", 96, 80), struct.pack(">HH", 30000, 30000))
    (tmp_path / "a.png").write_bytes(png)
    (tmp_path / "a.jpg").write_bytes(jpeg)
    tifffile.imwrite(tmp_path / "a.tif", shape=(30000, 30000), dtype=np.uint8)  # sparse on disk

    def refuse_all():
        for path in tmp_path.iterdir():
            size = "" if path.suffix == ".jpg" else "30000 x 30000 "  # Pillow may refuse a JPEG without telling it
            assert f"{size}is over the limit of 64,000,000 pixels" in refusal(path)

    assert peak_memory(refuse_all) < 20e6


def test_a_blank_picture_is_a_mask_but_no_scan(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((20, 30), 255, np.uint8))
    assert read_picture(tmp_path / "a.png").all()
    assert "blank" in refusal(tmp_path / "a.png")
