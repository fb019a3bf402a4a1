import numpy as np
import pytest
from PIL import Image, ImageCms

from surefit import studies
from surefit.studies import quantize_study

PIXELS = np.random.default_rng(0).integers(256, size=(20, 30, 4), dtype=np.uint8)


def written(study, folder):
    studies.write_png(study, folder / "out.png")
    with Image.open(folder / "out.png") as image:
        return image.copy()


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_survives_in_a_palette_png(mode, tmp_path):
    pixels = PIXELS.copy()
    pixels[..., 3] = np.where(np.arange(30) < 10, 0, 255)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "in.png")
    image = written(studies.quantize(tmp_path / "in.png", 5), tmp_path)
    assert image.mode == "P"
    assert len(image.getcolors()) == 5
    np.testing.assert_array_equal(np.asarray(image.convert("RGBA"))[..., 3], pixels[..., 3])


def test_a_turned_photograph_comes_out_upright_with_its_colour_profile(tmp_path):
    pixels, exif = np.zeros((16, 32, 3), np.uint8), Image.Exif()
    pixels[:, :16], exif[0x0112] = 255, 6  # to be shown a quarter turn clockwise, so the left is the top
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(pixels).save(tmp_path / "in.jpg", exif=exif, icc_profile=profile)
    image = written(studies.quantize(tmp_path / "in.jpg", 2), tmp_path)
    grey = np.asarray(image.convert("L"))
    assert grey.shape == (32, 16)
    assert grey[:16].min() > 240
    assert grey[16:].max() < 15
    assert image.info["icc_profile"] == profile
    assert not image.getexif()


def test_an_animation_keeps_its_first_frame_and_says_so(tmp_path):
    first, second = (Image.fromarray(PIXELS[..., channel]) for channel in (0, 1))
    first.save(tmp_path / "in.gif", save_all=True, append_images=[second])
    study = studies.quantize(tmp_path / "in.gif", 256)
    assert "first of 2 frames" in study.warnings[0]
    np.testing.assert_array_equal(study.image.convert("L"), first)


def test_large_damaged_and_other_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "in.png"
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot read"):
        studies.quantize(path)
    with pytest.raises(ValueError, match="at most 256"):
        studies.quantize(path, 257)
    monkeypatch.setattr(quantize_study, "MAX_PIXELS", 599)
    with pytest.raises(ValueError, match="limit of 599 pixels"):
        studies.quantize(path)
    path.write_text("a,b\n")
    with pytest.raises(ValueError, match="not an image"):
        studies.quantize(path)
