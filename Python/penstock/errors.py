"""What a job raises."""


class Error(Exception):
    """A job failed. The message names the event and the module, where there is one."""


class UsageError(Error):
    """The job or its arguments are faulty, so nothing was run."""


class WorkLeftUndone(Error):
    """The job ended with work to do, as when its time ran out. The message says how to go on."""
