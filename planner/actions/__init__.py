"""Actions: clips that a command plays, on the whole body or on the upper body alone."""

from .action import MAX_ACTION_SECONDS, Action, ActionInfo, action_of, checked_action
from .builtin import UnknownActionError, builtin_actions, find_action
from .files import is_file_name, read_action
from .human import with_human_actions

__all__ = [
    "MAX_ACTION_SECONDS",
    "Action",
    "ActionInfo",
    "UnknownActionError",
    "action_of",
    "builtin_actions",
    "checked_action",
    "find_action",
    "is_file_name",
    "read_action",
    "with_human_actions",
]
