from engine.store.sent import note_sent_values as note_sent_values
from engine.store.sent import servers_sent as servers_sent
