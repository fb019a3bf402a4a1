import numpy as np
import pytest
from PIL import Image

from surefit import quantize_image
from tests.kmeans import naive

NOISE = np.random.default_rng(0).integers(256, size=(30, 41, 4), dtype=np.uint8)


def test_each_pixel_takes_the_mean_colour_of_its_segment():
    image = NOISE[..., :3] // 32 * 32
    result = quantize_image(image, 7)
    assert result.segments.shape == (30, 41)
    assert np.all(np.diff(np.bincount(result.segments.ravel())) <= 0)
    means = [image[result.segments == entry].mean(axis=0) for entry in range(7)]
    np.testing.assert_allclose(result.palette, means, atol=0.501)
    np.testing.assert_array_equal(
        result.segments.ravel(), naive.squares(image.reshape(-1, 3), means).argmin(1)
    )
    assert result.error == pytest.approx(np.sqrt(np.mean((result.image - image.astype(float)) ** 2)))


def test_an_image_with_few_colours_is_unchanged():
    image = NOISE[..., 0] // 128 * 77
    result = quantize_image(image / 255, 16)
    np.testing.assert_array_equal(result.image, image)
    assert (len(result.palette), result.error) == (2, 0)


def test_transparent_pixels_stay_transparent_and_solid_ones_solid():
    image = NOISE.copy()
    image[..., 3] = 255
    image[:5, :, 3], image[5, :, 3] = 0, 240
    alpha = quantize_image(Image.fromarray(image), 6).image[..., 3]
    assert np.all(alpha[:5] == 0)
    assert np.all(alpha[6:] == 255)


def test_a_photograph_is_turned_upright():
    image = Image.fromarray(NOISE[..., :3])
    image.getexif()[0x0112] = 6
    assert quantize_image(image, 3).segments.shape == (41, 30)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros(5), "height x width"),
        (np.zeros((3, 9, 9)), "channels"),
        (NOISE * 1.0, "from 0 to 1"),
        (np.full((2, 2), np.nan), "nan"),
    ],
)
def test_a_bad_image_is_named(image, message):
    with pytest.raises(ValueError, match=message):
        quantize_image(image)
