package idempotency

import (
	"fmt"
	"net/http"
	"strings"
)

const maxKey = 255

func checkKey(key string) error {
	switch {
	case key == "":
		return invalidKey("it is empty")
	case len(key) > maxKey:
		return invalidKey(fmt.Sprintf("it has %d bytes, and the limit is %d", len(key), maxKey))
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return invalidKey("it must be printable ASCII")
	}
	return nil
}

func invalidKey(why string) error { return fmt.Errorf("%w: %s", ErrInvalidKey, why) }

func headerKey(h http.Header) (string, error) {
	switch values := h.Values("Idempotency-Key"); len(values) {
	case 0:
		return "", invalidKey("the Idempotency-Key header is missing")
	case 1:
		return parseKey(values[0])
	default:
		return "", invalidKey("there is more than one Idempotency-Key header")
	}
}

// parseKey takes a bare key, or a quoted one as in the IETF draft (an RFC 8941 string).
func parseKey(value string) (string, error) {
	rest, quoted := strings.CutPrefix(value, `"`)
	if !quoted {
		// A comma is how a proxy joins two headers.
		if strings.ContainsAny(value, `",`) {
			return "", invalidKey("a key that holds a comma or a quote must be quoted")
		}
		return value, checkKey(value)
	}
	var key strings.Builder
	for i := 0; i < len(rest); i++ {
		switch rest[i] {
		case '"':
			if i != len(rest)-1 {
				return "", invalidKey("text follows the closing quote")
			}
			return key.String(), checkKey(key.String())
		case '\\':
			if i++; i == len(rest) || rest[i] != '"' && rest[i] != '\\' {
				return "", invalidKey("a backslash may only escape a quote or a backslash")
			}
		}
		key.WriteByte(rest[i])
	}
	return "", invalidKey("the closing quote is missing")
}
