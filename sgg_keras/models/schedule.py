from sgg_keras.models.optimizers import FitSchedule, schedule_of, stretch_schedule

__all__ = ["FitSchedule", "schedule_of", "stretch_schedule"]
