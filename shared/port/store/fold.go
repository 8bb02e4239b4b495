package store

// Fold returns the write that moves an item's log into its value. It calls
// replay with the item, its log cut to the entries that one [Compact] can drop,
// and stores the value that replay returns. The log must not be empty.
func Fold(item Item, replay func(Item) ([]byte, error)) (*Compact, error) {
	item.Log = item.Log[:min(len(item.Log), MaxDrop)]
	value, err := replay(item)
	if err != nil {
		return nil, err
	}
	return &Compact{Key: item.Key, Revision: item.Revision, Drop: len(item.Log), Value: value}, nil
}
