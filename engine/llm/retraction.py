from engine.retain.retraction import erase_from_turn as erase_from_turn
