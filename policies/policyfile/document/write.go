package document

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const lineWidth = 100

var (
	plainInFlow  = regexp.MustCompile(`^[\pL\pN][\pL\pN_.+%/-]*$`)
	plainInBlock = regexp.MustCompile(`^[\pL\pN][\pL\pN_.+%/ ,;'?()=-]*[\pL\pN.?)]$`)
	nullWord     = regexp.MustCompile(`^(?i:null)$`)
	// What some YAML reader takes for a number, a date or a truth value.
	notAString = regexp.MustCompile(`^(\d\S*|(?i:true|false|yes|no|on|off|y|n))$`)
)

// Marshal returns the document as YAML, with whatever fits on one line in brackets.
func (d *Document) Marshal() []byte {
	var b strings.Builder
	d.root.block(&b, "", "")
	return []byte(b.String())
}

// block writes a collection with one item on each line. The first line starts with first.
func (n *node) block(b *strings.Builder, first, indent string) {
	for i, item := range n.items {
		head := indent
		if i == 0 {
			head = first
		}
		if n.kind == mapping {
			head += n.keys[i].spell(plainInFlow) + ":"
		} else {
			head += "-"
		}
		line := head + " " + item.flow()
		section := indent == "" && slices.ContainsFunc(item.items, func(n *node) bool { return n.kind == mapping })
		switch {
		case item.kind == scalar:
			b.WriteString(head + " " + item.spell(plainInBlock, plainInFlow) + "\n")
		case len(item.items) == 0 || len(line) <= lineWidth && !section:
			b.WriteString(line + "\n")
		case n.kind == list:
			item.block(b, head+" ", indent+"  ")
		default:
			b.WriteString(head + "\n")
			item.block(b, indent+"  ", indent+"  ")
		}
	}
}

func (n *node) flow() string {
	parts := make([]string, len(n.items))
	for i, item := range n.items {
		if parts[i] = item.flow(); n.kind == mapping {
			parts[i] = n.keys[i].flow() + ": " + parts[i]
		}
	}
	switch n.kind {
	case scalar:
		return n.spell(plainInFlow)
	case mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	case list:
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return "null"
	}
}

// spell quotes a scalar unless it has one of the plain forms. Go's escapes are all YAML's too.
func (n *node) spell(plain ...*regexp.Regexp) string {
	if nullWord.MatchString(n.text) || n.word && notAString.MatchString(n.text) ||
		!slices.ContainsFunc(plain, func(form *regexp.Regexp) bool { return form.MatchString(n.text) }) {
		return strconv.Quote(n.text)
	}
	return n.text
}

// sorted returns a copy with the keys of each mapping in order.
func (n *node) sorted() *node {
	order := make([]int, len(n.items))
	for i := range order {
		order[i] = i
	}
	if n.kind == mapping {
		slices.SortFunc(order, func(a, b int) int { return strings.Compare(n.keys[a].text, n.keys[b].text) })
	}
	sorted := &node{kind: n.kind, text: n.text}
	for _, i := range order {
		if sorted.items = append(sorted.items, n.items[i].sorted()); n.kind == mapping {
			sorted.keys = append(sorted.keys, n.keys[i])
		}
	}
	return sorted
}
