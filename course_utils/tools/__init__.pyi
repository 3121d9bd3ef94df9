from .calculator import calculator as calculator
from .notes import local_search as local_search
from .papers import arxiv_search as arxiv_search
from .sandbox import run_python as run_python
from .staff import get_team_members as get_team_members
from .time_now import now as now
from .weather import get_weather as get_weather
from .web import web_search as web_search
