package field

// Or returns the value of an optional setting, for one whose zero has a
// meaning of its own.
func Or[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

// Between checks a number that the user may have left out, as zero.
func Between[N int | int64](path string, n, lowest, highest N) error {
	if n != 0 && (n < lowest || n > highest) {
		return Errorf(path, "%d is out of range; use %d to %d", n, lowest, highest)
	}
	return nil
}
