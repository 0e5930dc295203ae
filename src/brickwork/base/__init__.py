"""What every other folder needs: errors, warnings and the words of advice. Importing it loads no arithmetic."""

from brickwork.base.advice import command, contradiction, option, require_extra
from brickwork.base.errors import (
    BadBrick,
    BrickworkError,
    Conflict,
    NotFound,
    Skipped,
    UnreadableImage,
    all_read,
    bad_option,
    bad_source,
    first_line,
    on_os_error,
)
from brickwork.base.notices import Notice, Warned, listening, log, report, warn
from brickwork.base.paths import BRICK_SUFFIX, NamedBytes, user_path
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.base.waivers import refuse
