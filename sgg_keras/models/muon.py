from sgg_keras.models.optimizers import Muon

__all__ = ["Muon"]
