"""Each kind of model, behind the one interface that the predictor and the exports use."""
