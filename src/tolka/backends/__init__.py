"""The tuned forms of the operations, one folder for each kind of hardware. `dispatch` is the only way in."""
