"""Tagwell beside its peers: `make bench`, or `python -m benchmarks.speed --data FOLDER MEASURE…`.

Prints a line of JSON for each figure: the median `ratio` of three rounds, its `spread`, and the
two median `figures` behind it. It needs Linux, Java, Maven and spaCy's en_core_web_sm.
"""

from benchmarks.measuring import main
from benchmarks.speed.inference import agreement, edits, pages, quantisation, registrations
from benchmarks.speed.memory import scale, soak
from benchmarks.speed.streaming import companies, views

main(__doc__, pages, edits, agreement, quantisation, registrations, companies, views, scale, soak)
