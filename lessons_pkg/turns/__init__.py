"""The key to a "Your turn", and the check of a reader's answer.

All of this needs only NumPy, since the published page runs it too.
"""

from .picture import Picture
from .turn import KEY_TYPE, Turn

__all__ = ["KEY_TYPE", "Picture", "Turn"]
