package proof

// A witness compares an export with a checkpoint that was kept elsewhere.
type witness struct {
	kept *Checkpoint // nil if there is none

	found    bool
	restore  *Checkpoint // opened an epoch, after the kept checkpoint was signed and at or before its place
	forkLine int         // of the first checkpoint to reach the kept one's place
}

func (w *witness) see(previous, c *Checkpoint, line int) {
	if w.kept == nil {
		return
	}
	if kept := w.kept.Hash(); c.Hash() == kept || c.Previous == kept {
		w.found = true
	}
	if w.forkLine == 0 && c.Last >= w.kept.First {
		w.forkLine = line
	}
	opens := previous != nil && c.Epoch > previous.Epoch || c.First == 1 && c.Epoch > 1
	// Restoring the same backup twice repeats an epoch's number, so time counts too.
	if opens && c.First <= w.kept.First && (c.Epoch > w.kept.Epoch || c.Time.After(w.kept.Time)) {
		w.restore = c
	}
}

// verdict judges an export that runs from seq first to head and has the given number of lines.
func (w *witness) verdict(first uint64, head *Checkpoint, lines int) error {
	switch kept := w.kept; {
	case kept == nil || w.found:
		return nil
	case !kept.sameChain(head):
		return fail(Foreign, 0, 0, "the kept checkpoint is from %s, and the export is of %s", kept.chainName(), head.chainName())
	case w.restore != nil:
		return fail(LostInRestore, 0, w.restore.First,
			"the export is intact, but the earlier seq %d to %d, which the kept checkpoint covers, "+
				"were lost in the signed restore from backup that opened epoch %d",
			w.restore.First, kept.Last, w.restore.Epoch)
	case kept.First > head.Last:
		return fail(CutOff, lines+1, head.Last+1,
			"the export ends at seq %d, and the kept checkpoint reaches seq %d; its tail was cut off, or it is the older of the two",
			head.Last, kept.Last)
	case kept.Last < first:
		return fail(Unrelated, 0, 0, "the kept checkpoint ends at seq %d, which has been pruned; use a later one", kept.Last)
	}
	return fail(Forked, w.forkLine, w.kept.First, "the kept checkpoint signs different events for seq %d to %d; history was rewritten",
		w.kept.First, w.kept.Last)
}
