"""Plan a small data set for mjlab's tracking task, and load it as a trainer does."""

from pathlib import Path

import numpy as np

from motionserve.planner.dataset import DatasetSettings, make_dataset

settings = DatasetSettings(seconds=4, speed=(0.4, 1.2), styles={"walk": 3, "walk_carry": 1})
make_dataset("carrying", 8, seed=0, dialect="mjlab", settings=settings)

for path in sorted(Path("carrying").glob("*.npz")):
    with np.load(path) as motion:
        print(path, motion["joint_pos"].shape, motion["body_pos_w"].shape)
