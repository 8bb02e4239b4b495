package task

// RuntimeSession returns the session, at the platform that hosts the agent, of the
// conversation that a call belongs to: that of its task, else of its context, else of
// the first task that it refers to. It returns "" if the call names none of these.
//
// Derive names the session of a conversation that has none on record. It must give
// equal results for equal arguments, so that calls which race agree.
func (c Caller) RuntimeSession(l Lookup, id string, references []string, derive func(owner, conversation string) string) string {
	session := func(origin Origin, conversation string) string {
		if origin.RuntimeSession != "" {
			return origin.RuntimeSession
		}
		if c.Shared { // whichever caller comes first, the conversation is everyone's
			origin.Owner = ""
		}
		return derive(origin.Owner, conversation)
	}
	ofTask := func(id string) string {
		switch origin, own := c.Find(l, id); {
		case !own:
			return ""
		case origin.Context != "":
			return session(origin, "context "+origin.Context)
		default:
			return session(origin, "task "+digest(id))
		}
	}

	if found := ofTask(id); found != "" {
		return found
	}
	if origin, own := c.owned(l.context); own {
		return session(origin, "context "+digest(l.contextID))
	}
	if l.context == nil || l.context.Found {
		for _, id := range references {
			if found := ofTask(id); found != "" {
				return found
			}
		}
	}
	if l.context == nil {
		return ""
	}
	return session(Origin{Owner: c.Identity}, "context "+digest(l.contextID))
}
