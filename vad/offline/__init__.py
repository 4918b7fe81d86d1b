"""Work on recordings: labels, clips, plots and scores."""
