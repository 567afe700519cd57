// The job of words.c in Go.
package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

const RESCAN = 0
const PADDING = 0

var sink int

func generate(n int) (words []string) {
	for at := 0; at < n; at++ {
		words = append(words, fmt.Sprintf("Word%07d", at*7919%(n/2)))
	}
	return
}

func normalise(words []string) {
	for at, word := range words {
		words[at] = strings.ToLower(word)
	}
	for turn := 0; turn < len(words)*PADDING/1000; turn++ {
		sink += turn
	}
}

func drop_repeats(words []string) (kept []string) {
	seen := map[string]bool{}
	for _, word := range words {
		isRepeat := seen[word]
		for at := 0; RESCAN > 0 && at < len(kept); at++ {
			isRepeat = kept[at] == word || isRepeat
		}
		if !isRepeat {
			kept = append(kept, word)
		}
		seen[word] = true
	}
	return
}

func checksum(words []string) (sum uint32) {
	for _, word := range words {
		for _, letter := range word {
			sum = sum*31 + uint32(letter)
		}
	}
	return
}

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	words := generate(n)
	normalise(words)
	fmt.Println(checksum(drop_repeats(words)))
}
