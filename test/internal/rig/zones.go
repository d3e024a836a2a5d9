package rig

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// zoneFolder is the infrastructure manager's ZONEINFO, in which Go looks first, and at each use of a zone.
func (r *Rig) zoneFolder() string { return filepath.Join(r.Folder, "zones") }

// SetSummerTime gives the infrastructure managers a time zone that is UTC until its clocks go an hour forward, to SUM.
func (r *Rig) SetSummerTime(zone string, begins time.Time) error {
	// This is version 1 of RFC 8536.
	type period struct {
		Offset           int32
		IsSummer, NameAt uint8
	}
	data, err := binary.Append(nil, binary.BigEndian, struct {
		Magic                   [20]byte
		Unused                  [3]uint32
		Changes, Periods, Chars uint32
		ChangeAt                int32
		ChangeTo                uint8
		Winter, Summer          period
	}{Magic: [20]byte{'T', 'Z', 'i', 'f'}, Changes: 1, Periods: 2, Chars: 8, ChangeAt: int32(begins.Unix()), ChangeTo: 1, Summer: period{3600, 1, 4}}) //nolint:gosec // It fits until 2038.
	if err := errors.Join(err, os.MkdirAll(r.zoneFolder(), 0o700)); err != nil {
		return err
	}
	path := filepath.Join(r.zoneFolder(), zone)
	if err := os.WriteFile(path+".new", append(data, "WIN\x00SUM\x00"...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
