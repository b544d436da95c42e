package document

import (
	"regexp"
	"slices"

	"github.com/goccy/go-yaml/token"
)

const (
	maxBytes         = 1 << 20
	maxExpandedBytes = 4 * maxBytes
	maxValues        = 100_000 // keys count too
	maxDepth         = 32
	maxKeys          = 2000 // in one mapping
	maxEmpty         = 2000
	maxPathBytes     = 2000 // a key and those that it stands under

	tooLarge = "the text is over the limit of 1 MiB"
	tooMany  = "over the limit of 100,000 keys and values or 4 MiB, with aliases expanded"
)

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

// A level is an open mapping or list.
type level struct {
	column    int  // 0 inside brackets
	braces    bool // a mapping in brackets
	bare      bool // in braces, the latest key has had no colon
	keys      int
	pathBytes int
}

// screen refuses what the parser would take quadratic time or memory over, and what it would misread.
func screen(all token.Tokens) *flaw {
	if len(all) > 2*maxValues {
		return flawAt(all[2*maxValues].Position.Line, tooMany)
	}
	tokens, bad := onlyDocument(all)
	if bad != nil {
		return bad
	}
	levels, empty := []level{{column: -1}}, 0
	for i, t := range tokens {
		line, top := t.Position.Line, &levels[len(levels)-1]
		if bad := oddSpace(tokens, i); bad != nil {
			return bad
		}
		switch t.Type {
		case token.MappingKeyType:
			return flawAt(line, `"? " starts a complex key; write key: value, or quote the text`)
		case token.TagType:
			if !slices.Contains(standardTags, t.Value) {
				return flawAt(line, "the tag %s has no meaning here; remove it, or quote the text", clip(t.Value))
			}
		case token.MappingStartType, token.SequenceStartType:
			levels = append(levels, level{braces: t.Type == token.MappingStartType, pathBytes: top.pathBytes})
		case token.MappingEndType, token.SequenceEndType, token.CollectEntryType:
			if top.bare {
				top.bare, empty = false, empty+1
			}
			if t.Type != token.CollectEntryType {
				levels = levels[:max(1, len(levels)-1)]
			}
		case token.SequenceEntryType:
			levels = enter(levels, t.Position.Column+1, "")
		case token.MappingValueType:
			key := tokens[max(i-1, 0)]
			levels = enter(levels, key.Position.Column, key.Value)
			levels[len(levels)-1].keys++
		default:
			if i > 0 && top.braces && (tokens[i-1].Type == token.MappingStartType || tokens[i-1].Type == token.CollectEntryType) {
				top.bare = true
			}
		}
		top = &levels[len(levels)-1]
		if t.Type == token.MappingValueType || t.Type == token.SequenceEntryType {
			if top.bare = false; i+1 < len(tokens) && endsValue(tokens[i+1], line, top.column) {
				empty++
			}
		}
		switch {
		case len(levels) > maxDepth:
			return flawAt(line, "nested deeper than the limit of %d levels", maxDepth)
		case top.keys > maxKeys:
			return flawAt(line, "over the limit of %d keys in one mapping", maxKeys)
		case top.pathBytes > maxPathBytes:
			return flawAt(line, "the key's path is over the limit of %d bytes", maxPathBytes)
		case empty > maxEmpty:
			return flawAt(line, "over the limit of %d values left blank", maxEmpty)
		}
	}
	return nil
}

// falseSeparator matches a space other than ASCII's where YAML would give that one a meaning.
var falseSeparator = regexp.MustCompile(`(?:^-?|[^ ]*:)([^\PZ ])\pZ*[^ ]*`)

// oddSpace names a space that came with text pasted from a page, and that YAML takes for a letter.
func oddSpace(tokens token.Tokens, i int) *flaw {
	t := tokens[i]
	if t.Type != token.StringType || i > 0 && (tokens[i-1].Type == token.LiteralType || tokens[i-1].Type == token.FoldedType) {
		return nil
	}
	match := falseSeparator.FindStringSubmatch(t.Value)
	if match == nil {
		return nil
	}
	return flawAt(t.Position.Line, "%q has a no-break or other special space (%U), which YAML takes for text; type a plain space, or quote the text",
		clip(match[0]), []rune(match[1])[0])
}

// onlyDocument returns the tokens that have a meaning, if they are all in one document.
func onlyDocument(all token.Tokens) (tokens token.Tokens, bad *flaw) {
	var started, ended bool
	directiveLine := 0
	for _, t := range all {
		switch line := t.Position.Line; {
		case t.Type == token.DirectiveType && !started:
			directiveLine = line // such as %YAML 1.2
		case t.Type == token.CommentType || line == directiveLine:
		case ended:
			return nil, flawAt(line, "a second document starts here; keep one in each file")
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			started, ended = true, started
		default:
			started, tokens = true, append(tokens, t)
		}
	}
	return tokens, nil
}

// endsValue reports whether next, coming after a colon or a dash, leaves its value blank.
func endsValue(next *token.Token, line, column int) bool {
	if next.Type == token.SequenceEntryType {
		column-- // a list may stand in its key's column
	}
	return next.Type == token.CollectEntryType || next.Type == token.MappingEndType || next.Type == token.SequenceEndType ||
		next.Position.Line > line && next.Position.Column <= column
}

// enter moves to the level of a key or a dash in the given column.
func enter(levels []level, column int, key string) []level {
	if levels[len(levels)-1].column != 0 {
		column = max(column, 1)
		for levels[len(levels)-1].column > column {
			levels = levels[:len(levels)-1]
		}
		if levels[len(levels)-1].column < column {
			levels = append(levels, level{column: column})
		}
	}
	levels[len(levels)-1].pathBytes = levels[len(levels)-2].pathBytes + len(key)
	return levels
}
