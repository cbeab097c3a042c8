"""Failures that a user can act on. The exit codes have the same meanings as aes_cluster's."""


class StudyError(Exception):
    exit_code = 1


class UsageError(StudyError):
    """Bad options or a bad configuration."""

    exit_code = 2
