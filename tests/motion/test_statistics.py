import numpy as np
import pytest

from motionserve.motion import FormatError, InputError
from motionserve.motion.layout import Layout
from motionserve.motion.statistics import Statistics

ROWS = np.random.default_rng(0).normal(1e6, [1, 5, 0], (60, 3))


def test_fitting_in_batches_equals_fitting_at_once():
    fitted = Statistics.fit(iter([ROWS[:1], ROWS[:0], ROWS[1:41].reshape(4, 10, 3), ROWS[41:]]))
    np.testing.assert_allclose(fitted.mean, ROWS.mean(0))
    np.testing.assert_allclose(fitted.std, ROWS.std(0), atol=1e-8)
    normal = fitted.normalize(ROWS)
    np.testing.assert_allclose(normal.std(0), [1, 1, 0], atol=1e-4)
    np.testing.assert_allclose(fitted.denormalize(normal), ROWS)


def test_a_column_that_never_varies_is_divided_by_the_root_of_epsilon():
    assert Statistics(np.ones(1), np.zeros(1)).normalize(np.array([2.0])) == pytest.approx(
        1e-5**-0.5
    )


@pytest.mark.parametrize(
    ("batches", "message"),
    [([], "at least one"), ([ROWS, ROWS[:, :2]], "3 features"), ([ROWS * np.nan], "NaN")],
)
def test_unfit_batches_are_refused(batches, message):
    with pytest.raises(InputError, match=message):
        Statistics.fit(batches)


def test_parts_are_saved_apart_and_loaded_together(tmp_path):
    layout, whole = Layout(root=(), body=(2,)), Statistics.fit([ROWS])
    for name in layout.shapes:
        whole[layout[name]].save(tmp_path / name)
    loaded = Statistics.load(tmp_path / "root", tmp_path / "body")
    assert loaded.width == 3
    np.testing.assert_array_equal([loaded.mean, loaded.std], [whole.mean, whole.std])
    with pytest.raises(FormatError, match="Cannot write"):
        whole.save(tmp_path / "root")


@pytest.mark.parametrize(
    ("std", "message"),
    [
        (None, "Cannot read"),
        (b"", "not a vector"),
        (b"version https://git-lfs", "not a vector"),
        (np.array([{}], object), "not a vector"),
        (np.array([1.0, np.inf]), "finite"),
        (np.ones(3), "2 means but 3"),
    ],
)
def test_a_faulty_folder_is_refused(tmp_path, std, message):
    np.save(tmp_path / "mean.npy", np.zeros(2))
    if isinstance(std, bytes):
        (tmp_path / "std.npy").write_bytes(std)
    elif std is not None:
        np.save(tmp_path / "std.npy", std)
    with pytest.raises(FormatError, match=message):
        Statistics.load(tmp_path)
