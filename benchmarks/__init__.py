"""`motionserve bench` and `motionserve load`: timings, baselines and simulated users."""
