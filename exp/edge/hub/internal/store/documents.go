package store

import (
	"bytes"
	"fmt"
)

// Document is an answer that belongs to no collection, such as discovery or a token.
type Document struct {
	ContentType string
	Body        []byte
}

// PutDocument stores a document, encrypted.
func (tx *Tx) PutDocument(name string, document Document) error {
	return tx.documents.Put([]byte(name), tx.cipher.Seal(nil, nil, append([]byte(document.ContentType+"\n"), document.Body...), []byte(name)))
}

// Document returns what PutDocument stored.
func (tx *Tx) Document(name string) (Document, error) {
	sealed := tx.documents.Get([]byte(name))
	if sealed == nil {
		return Document{}, ErrMiss
	}
	plain, err := tx.cipher.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return Document{}, fmt.Errorf("a stored document is damaged: %w", err)
	}
	contentType, body, _ := bytes.Cut(plain, []byte("\n"))
	return Document{string(contentType), body}, nil
}

// DropDocuments forgets documents by their names.
func (tx *Tx) DropDocuments(unwanted func(name string) bool) error {
	return deleteKeys(tx.documents, unwanted)
}
