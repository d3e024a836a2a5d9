// Package store keeps the API server's answers in one transactional file.
package store

import (
	"crypto/cipher"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

// queueLength bounds what waits for the disk. Beyond it, writers wait too.
const queueLength = 64

// Store commits changes in the order in which they were made, without making a client wait for the disk.
type Store struct {
	db            *bbolt.DB
	cipher        cipher.AEAD
	queue         chan change
	stop, stopped chan struct{}
	rest          time.Duration
	failedAt      atomic.Pointer[time.Time]
}

// change is a write, a wait for the end of its transaction, or both.
type change struct {
	write     func(*Tx) error
	committed chan error
}

// Tx is a transaction. What it returns stays valid after it.
type Tx struct {
	collections, documents *bbolt.Bucket
	cipher                 cipher.AEAD
	// unchecked is for version 1, which is read as it is while the disk has no room to bring it up to date.
	unchecked bool
}

func (s *Store) wrap(tx *bbolt.Tx) *Tx {
	return &Tx{tx.Bucket(collectionsBucket), tx.Bucket(documentsBucket), s.cipher, string(tx.Bucket(metaBucket).Get(versionKey)) == uncheckedVersion}
}

// Write queues a change. If it fails, so do those that share its transaction.
func (s *Store) Write(write func(*Tx) error) { s.enqueue(change{write: write}) }

func (s *Store) enqueue(c change) {
	select {
	case s.queue <- c:
	case <-s.stopped:
	}
}

// Commit is Write for a caller that waits until the disk has the change.
func (s *Store) Commit(write func(*Tx) error) error {
	committed := make(chan error, 1)
	s.enqueue(change{write, committed})
	select {
	case err := <-committed:
		return err
	case <-s.stopped:
		return errors.New("the store is closed")
	}
}

// Read sees every change that was queued before it. A collection that it finds damaged is dropped, to be fetched again.
func (s *Store) Read(read func(*Tx) error) error {
	// What is there can be read, whatever became of those changes.
	_ = s.Commit(nil)
	err := s.db.View(func(tx *bbolt.Tx) error { return read(s.wrap(tx)) })
	if damaged, ok := errors.AsType[damagedError](err); ok {
		slog.Error("Dropping a part of the store; check the disk", "of", damaged.key, "cause", err)
		s.Write(func(tx *Tx) error { return tx.Drop(damaged.key) })
	}
	return err
}

// Failing tells whether a write has failed lately. On a full disk small writes still succeed, so the last says little.
func (s *Store) Failing() bool {
	at := s.failedAt.Load()
	return at != nil && time.Since(*at) < s.rest
}

// Close commits what is queued.
func (s *Store) Close() error {
	close(s.stop)
	<-s.stopped
	return s.db.Close()
}

func (s *Store) commitChanges() {
	defer close(s.stopped)
	for {
		select {
		case first := <-s.queue:
			s.commit(first)
		case <-s.stop:
			s.commit(change{})
			return
		}
	}
}

// commit takes all that waits into one transaction, so that a burst costs one flush.
func (s *Store) commit(first change) {
	batch, writes := []change{first}, first.write != nil
	for range len(s.queue) {
		next := <-s.queue
		batch, writes = append(batch, next), writes || next.write != nil
	}
	var err error
	if writes {
		err = s.db.Update(func(tx *bbolt.Tx) error {
			if err := s.addChecksums(tx); err != nil {
				return err
			}
			for _, c := range batch {
				if c.write == nil {
					continue
				}
				if err := c.write(s.wrap(tx)); err != nil {
					return err
				}
			}
			return nil
		})
		s.note(err)
	}
	for _, c := range batch {
		if c.committed != nil {
			c.committed <- err
		}
	}
}

func (s *Store) note(err error) {
	if err != nil && !s.Failing() {
		s.failedAt.Store(new(time.Now()))
		slog.Error("The store cannot be written, so what the hub would serve offline grows old; check the disk", "cause", err)
	}
}
