"""From a waveform to the arrays that learners read."""
