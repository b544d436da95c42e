package main

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// printable spells out, in the octal of printf, whatever a terminal would act on rather than show.
func printable(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && r != utf8.RuneError {
			b.WriteRune(r)
		} else {
			for _, c := range []byte(s[:size]) {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		}
		s = s[size:]
	}
	return b.String()
}

var printfFormat = strings.NewReplacer(`\`, `\\`, "%", "%%")

// shellCommand joins words into a printable line from which any POSIX shell reads them back,
// but for line breaks at the end of one.
func shellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if printable(word) == word {
			quoted[i] = shellescape.Quote(word)
		} else {
			quoted[i] = `"$(printf -- ` + shellescape.Quote(printable(printfFormat.Replace(word))) + `)"`
		}
	}
	return strings.Join(quoted, " ")
}
