"""Measures account matching: python -m benchmarks.accounts quality scale --data FOLDER

quality  precision and recall on the tuning set and on `accounts`, beside a RapidFuzz baseline
scale    the time of a match against 5,000 and 500,000 made-up companies, and the memory
"""

from benchmarks.accounts.quality import quality
from benchmarks.accounts.scale import scale
from benchmarks.measuring import main

main(__doc__, quality, scale)
