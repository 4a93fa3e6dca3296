from solution.submission.persona import UserAgent

__all__ = ["UserAgent"]
