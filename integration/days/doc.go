// Package days tests what takes hours or days, on a whole gateway with its real
// timers and a fake clock.
package days
