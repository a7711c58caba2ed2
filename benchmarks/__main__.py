"""Run the benchmarks named on the command line, by default those of speed."""

import subprocess
import sys

SPEED = ["speed", "releases", "interfaces", "scale", "simulation", "covariance_speed"]

for name in sys.argv[1:] or SPEED:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
