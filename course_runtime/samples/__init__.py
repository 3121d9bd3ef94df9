"""Tavily, Google, arXiv and Open-Meteo, played in their real wire formats over small corpora."""
