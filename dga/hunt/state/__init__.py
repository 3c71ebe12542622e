"""What a hunt remembers from run to run, in one SQLite file.

database   opens the file, and has its schema
evidence   the observations of the last days
records    the findings, and what was last reported of each
changes    whether a finding is new or worse
history    what earlier findings add to a finding, and take from it
"""

from dga.hunt.state.state import State

__all__ = ["State"]
