package object

// This file finds the calls of an imported function in machine code, and their constant arguments.
// It follows only the straight run of instructions before a call, and forgets whatever it does not understand.

import (
	"bytes"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// lookBack is how many bytes before a call are followed.
const lookBack = 96

// relativeOperands yields where an x86 opcode may be, and the address that its 32-bit operand then names.
func relativeOperands(code loadedSection, opcode string) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for at, wanted := 0, []byte(opcode); ; at++ {
			next := bytes.Index(code.data[at:], wanted)
			at += next
			end := at + len(opcode) + 4
			if next < 0 || end > len(code.data) {
				return
			}
			if !yield(at, code.address+uint64(end)+uint64(int32(binary.LittleEndian.Uint32(code.data[end-4:])))) {
				return
			}
		}
	}
}

func x86Calls(code loadedSection, stubs []loadedSection, slots []uint64) (calls []arguments) {
	const call, jump, callThrough, jumpThrough, stubSize = "\xe8", "\xe9", "\xff\x15", "\xff\x25", 8
	var entries []uint64
	for _, table := range stubs {
		for at, slot := range relativeOperands(table, jumpThrough) {
			if slices.Contains(slots, slot) {
				entries = append(entries, table.address+uint64(at)/stubSize*stubSize) // a prefix may come first
			}
		}
	}
	opcodes, targets := []string{call, jump}, entries
	if entries == nil { // it was compiled with -fno-plt
		opcodes, targets = []string{callThrough, jumpThrough}, slots
	}
	var sites []int
	for _, opcode := range opcodes {
		for at, target := range relativeOperands(code, opcode) {
			if slices.Contains(targets, target) {
				sites = append(sites, at)
			}
		}
	}
	slices.Sort(sites)
	for _, site := range sites {
		// Decoding that starts inside an instruction soon falls into step, which shows when it ends exactly at the call.
		for start := max(site-lookBack, 0); start <= site; start++ {
			if values, inStep := followX86(code, start, site); inStep {
				calls = append(calls, arguments{values[x86asm.RDI], values[x86asm.RSI]})
				break
			}
		}
	}
	return calls
}

// followX86 returns the constants that registers and the stack hold at the end of some code.
func followX86(code loadedSection, at, end int) (values map[x86asm.Arg]*uint64, inStep bool) {
	values = map[x86asm.Arg]*uint64{}
	joins := map[int]bool{} // where another path comes in
	for at < end {
		inst, err := x86asm.Decode(code.data[at:end], 64)
		if err != nil || inst.Op == 0 {
			return nil, false
		}
		at += inst.Len
		target, source := wholeRegister(inst.Args[0]), wholeRegister(inst.Args[1])
		immediate, isImmediate := source.(x86asm.Imm)
		memory, _ := source.(x86asm.Mem)
		offset, isBranch := target.(x86asm.Rel)
		switch {
		case inst.Op == x86asm.CALL:
			maps.DeleteFunc(values, func(place x86asm.Arg, _ *uint64) bool { _, isRegister := place.(x86asm.Reg); return isRegister })
		case isBranch || inst.Op == x86asm.JMP || inst.Op == x86asm.RET:
			joins[at+int(offset)] = isBranch
			joins[at] = joins[at] || inst.Op == x86asm.JMP || inst.Op == x86asm.RET
		case inst.Op == x86asm.CMP || inst.Op == x86asm.TEST || inst.Op == x86asm.PUSH:
		case inst.Op == x86asm.LEA && memory.Base == x86asm.RIP:
			values[target] = new(code.address + uint64(at) + uint64(int32(memory.Disp)))
		case inst.Op == x86asm.MOV && isImmediate:
			values[target] = new(uint64(immediate))
		case inst.Op == x86asm.MOV && memory.Base != x86asm.RIP:
			values[target] = values[source]
		case inst.Op == x86asm.XOR && target == source:
			values[target] = new(uint64(0))
		default:
			delete(values, target)
		}
		if joins[at] {
			clear(values)
		}
	}
	return values, true
}

func wholeRegister(operand x86asm.Arg) x86asm.Arg {
	if register, ok := operand.(x86asm.Reg); ok && register >= x86asm.EAX && register <= x86asm.R15L {
		return register - x86asm.EAX + x86asm.RAX
	}
	return operand
}

// An arm64Word is one instruction.
type arm64Word uint32

func (w arm64Word) field(low, bits int) uint64 { return uint64(w) >> low & (1<<bits - 1) }

func (w arm64Word) signed(low, bits int) uint64 {
	return uint64(int64(w.field(low, bits)<<(64-bits)) >> (64 - bits))
}

// address returns what an ADR or an ADRP at an address gives, or nil for another instruction.
func (w arm64Word) address(at uint64) *uint64 {
	offset := w.signed(5, 19)<<2 | w.field(29, 2)
	switch w & 0x9f000000 {
	case 0x10000000:
		return new(at + offset)
	case 0x90000000:
		return new(at&^0xfff + offset<<12)
	}
	return nil
}

func (s loadedSection) word(at int) arm64Word {
	return arm64Word(encoding{}.u32(s.data, uint64(at)))
}

func arm64Calls(code loadedSection, stubs []loadedSection, slots []uint64) (calls []arguments) {
	const landingPad, branchMask, branch = 0xd503245f, 0x7c000000, 0x14000000
	var entries []uint64
	for _, table := range stubs {
		for at := 0; at < len(table.data); at += 4 {
			start := table.address + uint64(at)
			if page := table.word(at).address(start); page != nil && slices.Contains(slots, *page+table.word(at+4).field(10, 12)*8) {
				entries = append(entries, start)
				if table.word(at-4) == landingPad {
					entries = append(entries, start-4)
				}
			}
		}
	}
	for at := 0; at < len(code.data); at += 4 {
		if w := code.word(at); w&branchMask == branch && slices.Contains(entries, code.address+uint64(at)+w.signed(0, 26)*4) {
			calls = append(calls, followARM64(code, max(at-lookBack, 0), at))
		}
	}
	return calls
}

// followARM64 returns the constants in the first two registers at the end of some code.
func followARM64(code loadedSection, at, end int) arguments {
	var values [32]*uint64
	joins := map[int]bool{}
	for ; at < end; at += 4 {
		w := code.word(at)
		target, first, second := w.field(0, 5), values[w.field(5, 5)], values[w.field(16, 5)]
		switch {
		case w == 0xd503201f: // NOP
		case w&0xff000010 == 0x54000000 || w&0x7e000000 == 0x34000000: // B.cond, CBZ, CBNZ
			joins[at+int(w.signed(5, 19))*4] = true
		case w&0x7e000000 == 0x36000000: // TBZ, TBNZ
			joins[at+int(w.signed(5, 14))*4] = true
		case w&0xfc000000 == 0x14000000: // B
			joins[at+4], joins[at+int(w.signed(0, 26))*4] = true, true
		case w&0x1c000000 == 0x14000000: // any other branch
			joins[at+4] = true
		case w&0xffc00000 == 0x91000000 && first != nil: // ADD of a constant
			values[target] = new(*first + w.field(10, 12))
		case w&0x7fe00000 == 0x52800000: // MOV of a constant
			values[target] = new(w.field(5, 16))
		case w&0x7fe0ffe0 == 0x2a0003e0: // MOV of a register
			values[target] = second
		case w&0x3a400000 == 0x28400000: // LDP
			values[target], values[w.field(10, 5)] = nil, nil
		default:
			values[target] = w.address(code.address + uint64(at))
		}
		values[31] = new(uint64(0))
		if joins[at+4] {
			clear(values[:31])
		}
	}
	return arguments{values[0], values[1]}
}
