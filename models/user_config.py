from solution.submission.shopbench import UserModel

__all__ = ["UserModel"]
