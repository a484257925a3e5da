from engine.store.verdicts import with_verdicts as with_verdicts
