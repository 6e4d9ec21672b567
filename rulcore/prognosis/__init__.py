"""Training models of remaining life, saving them, and predicting with them."""

from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.model import Model, load_model
from rulcore.prognosis.prediction import Prediction
from rulcore.prognosis.registry import ESTIMATORS, as_estimator
from rulcore.prognosis.training import prior_model, train

__all__ = [
    "ESTIMATORS",
    "Estimator",
    "LabelledLife",
    "Model",
    "Prediction",
    "as_estimator",
    "load_model",
    "predict_blind",
    "prior_model",
    "train",
]
