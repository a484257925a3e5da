from engine.desks import Desk as Desk
from engine.desks import defense_of as defense_of
