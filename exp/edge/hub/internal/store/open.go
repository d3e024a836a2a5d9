package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/capw-project/cluster-api-provider-windows/exp/edge/hub/internal/private"
)

// The versions of the format, which docs/hub.md describes.
const (
	uncheckedVersion = "1"
	version          = "2"
)

var (
	metaBucket, collectionsBucket, documentsBucket = []byte("meta"), []byte("collections"), []byte("documents")

	versionKey = []byte("version")

	errUnusable = errors.New("the store is unusable")
	errForeign  = errors.New("the store belongs to another cluster or node")
)

// Open opens or makes the store in a folder. It is kept only if it shares one of owners, which are words, with its
// last use. A store that cannot be read is put aside, since without its hub a node cannot even work online.
// After a failed write, Failing is true for the time of rest.
func Open(folder string, owners []string, rest time.Duration) (*Store, error) {
	file, keyFile := filepath.Join(folder, "store.db"), filepath.Join(folder, "store.key")
	s, err := open(file, keyFile, owners, rest)
	switch {
	case errors.Is(err, errForeign):
		slog.Warn("Erasing the store", "cause", err)
		err = errors.Join(os.Remove(file), os.Remove(keyFile))
	case errors.Is(err, errUnusable):
		slog.Error("Starting with an empty store; the old one is kept as store.db.unusable", "cause", err)
		err = errors.Join(os.Rename(file, file+".unusable"), os.Rename(keyFile, keyFile+".unusable"))
	default:
		return s, err
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return open(file, keyFile, owners, rest)
}

func open(file, keyFile string, owners []string, rest time.Duration) (_ *Store, err error) {
	s := &Store{rest: rest, queue: make(chan change, queueLength), stop: make(chan struct{}), stopped: make(chan struct{})}
	var handle *os.File
	// bbolt panics on a damaged page.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errUnusable, cause)
		}
		if err != nil && s.db != nil {
			_ = s.db.Close()
		} else if err != nil && handle != nil {
			_ = handle.Close()
		}
	}()
	s.db, err = bbolt.Open(file, 0o600, &bbolt.Options{Timeout: 2 * time.Second, OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		handle, err = os.OpenFile(name, flag, mode)
		return handle, err
	}})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use: stop the other capw-hub, or give this one another stateFolder", file)
	case err != nil && handle != nil:
		return nil, fmt.Errorf("%w: %w", errUnusable, err)
	case err != nil:
		return nil, err
	}
	if s.cipher, err = loadKey(keyFile); err != nil {
		return nil, err
	}
	if err := s.db.View(func(tx *bbolt.Tx) error { return s.check(tx, owners) }); err != nil {
		return nil, err
	}
	// A full disk must not keep the hub from serving what it has.
	if s.note(s.db.Update(func(tx *bbolt.Tx) error { return s.claim(tx, owners) })); s.Failing() {
		if err := s.db.View(hasBuckets); err != nil {
			return nil, fmt.Errorf("%s cannot be written; see the log", file)
		}
	}
	go s.commitChanges()
	return s, nil
}

func loadKey(file string) (cipher.AEAD, error) {
	key, err := private.Secret(file, func() ([]byte, error) {
		key := make([]byte, 32)
		_, err := rand.Read(key)
		return key, err
	})
	if err != nil && !errors.Is(err, private.ErrUnreadable) {
		return nil, err
	}
	block, keyErr := aes.NewCipher(key)
	if err := errors.Join(err, keyErr); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errUnusable, file, err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func hasBuckets(tx *bbolt.Tx) error {
	if tx.Bucket(collectionsBucket) == nil || tx.Bucket(documentsBucket) == nil {
		return fmt.Errorf("%w: a bucket is missing", errUnusable)
	}
	return nil
}

func (s *Store) check(tx *bbolt.Tx, owners []string) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return tx.ForEach(func([]byte, *bbolt.Bucket) error { return fmt.Errorf("%w: its version is missing", errUnusable) })
	}
	if found := string(meta.Get(versionKey)); found != version && found != uncheckedVersion {
		return fmt.Errorf("%w: its format is version %q, and this hub reads version %s", errUnusable, found, version)
	}
	if _, err := s.cipher.Open(nil, nil, meta.Get([]byte("keyCheck")), nil); err != nil {
		return fmt.Errorf("%w: store.key is not its key", errUnusable)
	}
	if !slices.ContainsFunc(strings.Fields(string(meta.Get([]byte("owners")))), func(owner string) bool { return slices.Contains(owners, owner) }) {
		return errForeign
	}
	if err := hasBuckets(tx); err != nil {
		return err
	}
	// Damage shows now, and not in the middle of an outage.
	if err := s.wrap(tx).verify(); err != nil {
		return fmt.Errorf("%w: %w", errUnusable, err)
	}
	return nil
}

func (s *Store) claim(tx *bbolt.Tx, owners []string) error {
	for _, name := range [][]byte{metaBucket, collectionsBucket, documentsBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(metaBucket)
	return errors.Join(s.addChecksums(tx), meta.Put(versionKey, []byte(version)), meta.Put([]byte("owners"), []byte(strings.Join(owners, " "))),
		meta.Put([]byte("keyCheck"), s.cipher.Seal(nil, nil, nil, nil)))
}
