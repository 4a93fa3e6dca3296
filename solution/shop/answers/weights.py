"""What evidence is worth beside the model's log-probabilities, for any model without a calibration.

The similarity weights are from `fit_weights`, on two models' scores of training rows at once.
"""

import math

from solution.methods.fusion import Weights

CHOICE: Weights = {"cosine": 6.3, "cosine_asked": 13.5}
# Similarity chooses only among options that are at least half as likely as the model's best. On
# training rows that does as well as letting it move any option, and it cannot overrule.
NEAR_TIE = math.log(2)
# A pick that leads by this much in log-probability is seldom changed by another order.
SURE_LEAD = 4.0
# Reasoning spoils nearly as many clear picks as it fixes, so it is asked only of closer ones.
CLOSE_LEAD = 1.0
# For `confidence` alone: a model's own probabilities are too sure.
TEMPERATURE = 2.5
LIST: Weights = {"cosine": 32.4, "cosine_asked": 7.9}
# Set by hand: an expression that the model chose outweighs its bare label, and one from rules does not.
ARITHMETIC: Weights = {"working": 10.0, "sum": 2.0}
