"""The methods that spatially aware coding was published against, as estimators."""
