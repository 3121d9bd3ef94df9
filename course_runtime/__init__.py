"""What stands in for the outside world: the replay server, the engine and the sample services.

It is handed its paths, data and clock, and knows nothing of settings, lessons or the learner's language.
"""
