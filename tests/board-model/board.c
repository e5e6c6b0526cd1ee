// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "board.h"

#include <inttypes.h>
#include <math.h>

#include "log.h"
#include "registers.h"

#define BASE_CLOCK_HZ 50000000
#define TOP_RATE_HZ 1000000
#define NORMAL_SPEED_HZ 900000
#define ADCS 2
#define ADC_INPUTS (BOARD_INPUTS / ADCS)
#define ROW_BYTES (ADCS * sizeof(uint32_t))

static const double full_scale_volts[] = { 24.576, 10.24, 5.12, 2.56, 1.28, 0.64, 0, 20.48 };

/* What a reset clears. */
struct hardware {
	uint32_t divisor, threshold, gains[ADCS], control[ADCS];
	uint32_t enables, status;
	uint32_t unsent; /* status whose interrupt was lost */

	bool sampling;
	unsigned int scan_rows;
	uint64_t row; /* the next to be made, counted from GO */
	double row_ns; /* and its time */

	uint64_t dma_address;
	uint32_t dma_length, dma_moved; /* bytes */
	uint32_t unpadded; /* words moved since the last padding */
	bool dma_armed;
};

struct board {
	struct hardware hw;
	GArray *fifo; /* of words */
	size_t fifo_head;
	const struct memory *memory;
	bool bus_master, frozen;
	double skew_ppm;
	int64_t now_ns;
	struct input inputs[BOARD_INPUTS];
	struct board_settings settings;
	struct board_counts counts;
};

struct board *board_new(const struct memory *memory)
{
	struct board *board = g_new0(struct board, 1);

	board->memory = memory;
	board->fifo = g_array_new(false, false, sizeof(uint32_t));
	board->settings.fifo_rows = BOARD_ELASTIC_ROWS;
	return board;
}

struct input *board_input(struct board *board, unsigned int channel)
{
	return &board->inputs[channel];
}

struct board_settings *board_settings(struct board *board)
{
	return &board->settings;
}

const struct board_counts *board_counts(const struct board *board)
{
	return &board->counts;
}

void board_set_bus_master(struct board *board, bool master)
{
	board->bus_master = master;
}

static size_t fifo_words(const struct board *board)
{
	return board->fifo->len - board->fifo_head;
}

static size_t fifo_rows(const struct board *board)
{
	return fifo_words(board) / ADCS;
}

/* The words are valid until the FIFO is next used. */
static const uint32_t *fifo_take(struct board *board, size_t words)
{
	if (board->fifo_head > fifo_words(board)) {
		g_array_remove_range(board->fifo, 0, board->fifo_head);
		board->fifo_head = 0;
	}
	board->fifo_head += words;
	return &g_array_index(board->fifo, uint32_t, board->fifo_head - words);
}

static void fifo_reset(struct board *board)
{
	fifo_take(board, fifo_words(board));
	board->hw.threshold = 0;
	board->settings.rows_to_drop = 0;
}

static void latch(struct board *board, uint32_t event)
{
	struct hardware *hw = &board->hw;
	bool is_news = event & ~hw->status & hw->enables << STATUS_SHIFT;

	hw->status |= event;
	if (!is_news)
		return;
	if (!board->settings.interrupts_to_lose) {
		board->counts.interrupts++;
		return;
	}
	board->settings.interrupts_to_lose--;
	board->counts.lost_interrupts++;
	hw->unsent |= event;
	log_event(board->now_ns, "lost-interrupt status=%#x", event);
}

bool board_interrupting(const struct board *board)
{
	return board->hw.status & ~board->hw.unsent & board->hw.enables << STATUS_SHIFT;
}

static double row_interval_ns(const struct board *board)
{
	return board->hw.divisor * NS_PER_S / BASE_CLOCK_HZ / (1 + board->skew_ppm * 1e-6);
}

/* From this line on, the log gives the true time of every row. */
static void log_clock(const struct board *board)
{
	if (board->hw.sampling)
		log_event(board->hw.row_ns, "clock row=%" PRIu64 " row_ns=%.6f scan_rows=%u",
			  board->hw.row, row_interval_ns(board), board->hw.scan_rows);
}

void board_skew(struct board *board, double ppm)
{
	board->skew_ppm = ppm;
	log_clock(board);
}

void board_freeze(struct board *board, bool frozen)
{
	if (board->frozen && !frozen) {
		board->hw.row_ns = board->now_ns + row_interval_ns(board);
		log_clock(board);
	}
	board->frozen = frozen;
}

static bool ticking(const struct board *board)
{
	return board->hw.sampling && !board->frozen;
}

double board_next_conversion_ns(const struct board *board, unsigned int channel)
{
	const struct hardware *hw = &board->hw;
	unsigned int input = channel % ADC_INPUTS;

	if (!ticking(board) || input >= hw->scan_rows)
		return board->now_ns;
	return hw->row_ns + (input + hw->scan_rows - hw->row % hw->scan_rows) % hw->scan_rows *
				    row_interval_ns(board);
}

static uint32_t convert(struct board *board, unsigned int channel, unsigned int gain,
			double time_ns)
{
	uint16_t code;

	if (!full_scale_volts[gain]) {
		log_violation("input %u has the invalid gain code %u", channel, gain);
		return WORD_INVALID;
	}
	code = input_convert(&board->inputs[channel], time_ns, full_scale_volts[gain]);
	return WORD_RUNNING | channel << WORD_CHANNEL_SHIFT | gain << WORD_GAIN_SHIFT | code;
}

static bool dma_running(const struct board *board)
{
	return board->hw.dma_armed && board->bus_master && !board->settings.rows_to_drop;
}

static size_t dma_rows_wanted(const struct board *board)
{
	return (board->hw.dma_length - board->hw.dma_moved + ROW_BYTES - 1) / ROW_BYTES;
}

static void dma_write(struct board *board, const uint32_t *words, size_t count)
{
	struct hardware *hw = &board->hw;

	if (!memory_write(board->memory, hw->dma_address + hw->dma_moved, words,
			  count * sizeof(*words)))
		log_violation("DMA to %#" PRIx64 ", which is not memory", hw->dma_address);
	hw->dma_moved += count * sizeof(*words);
}

static void move_words(struct board *board)
{
	static const uint32_t padding = WORD_INVALID;
	uint32_t pad_after = board->settings.pad_after;
	struct hardware *hw = &board->hw;

	while (hw->dma_moved < hw->dma_length && fifo_words(board)) {
		size_t words =
			MIN(fifo_words(board), (hw->dma_length - hw->dma_moved) / sizeof(uint32_t));

		if (pad_after && hw->unpadded >= pad_after) {
			dma_write(board, &padding, 1);
			board->counts.padding++;
			hw->unpadded = 0;
			continue;
		}
		if (pad_after) {
			words = MIN(words, pad_after - hw->unpadded);
			hw->unpadded += words;
		}
		dma_write(board, fifo_take(board, words), words);
	}
}

static void run_dma(struct board *board)
{
	struct hardware *hw = &board->hw;

	if (!dma_running(board) || (!board->settings.eager_dma && fifo_rows(board) < hw->threshold))
		return;
	move_words(board);
	if (dma_rows_wanted(board))
		return;
	hw->dma_armed = false;
	latch(board, STATUS_DMA_DONE);
}

/* Returns false if the FIFO was full. The real board has no flag for that. */
static bool make_row(struct board *board)
{
	struct board_settings *settings = &board->settings;
	struct hardware *hw = &board->hw;
	unsigned int input = hw->row % hw->scan_rows;
	uint32_t words[ADCS];

	for (unsigned int adc = 0; adc < ADCS; adc++)
		words[adc] = convert(board, adc * ADC_INPUTS + input,
				     hw->gains[adc] >> 4 * input & 7, hw->row_ns);
	if (!input && settings->words_to_spoil) {
		settings->words_to_spoil--;
		words[0] = WORD_INVALID;
	}
	if (fifo_rows(board) >= (settings->rows_to_drop ? BOARD_FIFO_ROWS : settings->fifo_rows)) {
		settings->rows_to_drop -= !!settings->rows_to_drop;
		return false;
	}
	g_array_append_vals(board->fifo, words, ADCS);
	if (fifo_rows(board) == hw->threshold)
		latch(board, STATUS_ALMOST_FULL);
	return true;
}

void board_advance(struct board *board)
{
	struct hardware *hw = &board->hw;
	double interval_ns = row_interval_ns(board);
	uint64_t dropped = 0, first_dropped = 0;

	board->now_ns = now_ns();
	run_dma(board);
	while (ticking(board) && hw->row_ns <= board->now_ns) {
		if (!make_row(board) && !dropped++)
			first_dropped = hw->row;
		hw->row++;
		hw->row_ns += interval_ns;
		board->counts.rows++;
		run_dma(board);
	}
	board->counts.dropped_rows += dropped;
	if (dropped)
		log_event(board->now_ns, "drop row=%" PRIu64 " rows=%" PRIu64, first_dropped,
			  dropped);
}

int64_t board_deadline_ns(const struct board *board)
{
	const struct hardware *hw = &board->hw;
	size_t rows = dma_rows_wanted(board);

	if (!ticking(board) || !hw->dma_armed || !board->bus_master)
		return INT64_MAX;
	if (board->settings.rows_to_drop)
		rows = BOARD_FIFO_ROWS + board->settings.rows_to_drop;
	rows -= MIN(rows, fifo_rows(board) + 1);
	return ceil(hw->row_ns + rows * row_interval_ns(board));
}

static void stop_sampling(struct board *board)
{
	if (board->hw.sampling)
		log_event(board->now_ns, "stop rows=%" PRIu64, board->hw.row);
	board->hw.sampling = false;
}

static void start_sampling(struct board *board)
{
	struct hardware *hw = &board->hw;
	uint32_t rate_hz = BASE_CLOCK_HZ / hw->divisor;

	if (rate_hz > TOP_RATE_HZ ||
	    (rate_hz <= NORMAL_SPEED_HZ) != !!(hw->control[0] & CONTROL_NORMAL_SPEED))
		log_violation("%u S/s with control word %#x", rate_hz, hw->control[0]);
	if (CONTROL_SEQUENCER(hw->control[0]) != SEQUENCER_ON ||
	    hw->control[1] != (hw->control[0] & ~CONTROL_GO))
		log_violation("timed start with control words %#x and %#x", hw->control[0],
			      hw->control[1]);
	hw->sampling = true;
	hw->scan_rows = CONTROL_INPUT(hw->control[0]) + 1;
	hw->row = 0;
	hw->row_ns = board->now_ns + row_interval_ns(board);
	board->counts.starts++;
	log_clock(board);
	latch(board, STATUS_TRIGGER);
}

static void write_control(struct board *board, unsigned int adc, uint32_t control)
{
	struct hardware *hw = &board->hw;
	uint32_t word;

	hw->control[adc] = control & ~CONTROL_LOAD;
	if (!(control & CONTROL_GO)) {
		if (adc == 0)
			stop_sampling(board);
		return;
	}
	if ((control & (CONTROL_REQUIRED | CONTROL_LOAD | CONTROL_SCAN_MODE)) !=
		    (CONTROL_REQUIRED | CONTROL_LOAD) ||
	    hw->sampling)
		log_violation("start with control word %#x", control);
	if (!hw->divisor) {
		word = convert(board, adc * ADC_INPUTS + CONTROL_INPUT(control),
			       CONTROL_GAIN(control), board->now_ns);
		g_array_append_val(board->fifo, word);
	} else if (adc == 0) {
		start_sampling(board);
	}
}

void board_reset(struct board *board)
{
	stop_sampling(board);
	fifo_reset(board);
	board->hw = (struct hardware){ 0 };
}

static bool write_register(struct board *board, uint32_t offset, uint32_t value)
{
	struct hardware *hw = &board->hw;

	switch (offset) {
	case REG_RESET:
		if (value & RESET_BOARD)
			board_reset(board);
		if (value & RESET_FIFO)
			fifo_reset(board);
		return true;
	case REG_DIVISOR:
		hw->divisor = value;
		return !hw->sampling;
	case REG_GAINS_0:
	case REG_GAINS_1:
		hw->gains[offset == REG_GAINS_1] = value;
		return true;
	case REG_THRESHOLD:
		hw->threshold = value;
		return value <= BOARD_FIFO_ROWS;
	case REG_CONTROL_0:
	case REG_CONTROL_1:
		write_control(board, offset == REG_CONTROL_1, value);
		return true;
	case REG_INTERRUPTS:
		hw->enables = value & UINT16_MAX;
		hw->status &= ~value;
		hw->unsent &= ~value;
		return true;
	case REG_SCAN_DIVISOR:
	case REG_EXTERNAL:
		return value == 0;
	default:
		return false;
	}
}

static bool write_dma(struct board *board, uint32_t offset, unsigned int width, uint32_t value)
{
	struct hardware *hw = &board->hw;

	if (offset == DMA_COMMAND && value == DMA_ABORT && width == 1) {
		hw->dma_armed = false;
		return true;
	}
	if (width != sizeof(uint32_t) || hw->dma_armed)
		return false;
	switch (offset) {
	case DMA_ADDRESS_LOW:
		hw->dma_address = (hw->dma_address & ~(uint64_t)UINT32_MAX) | value;
		return true;
	case DMA_ADDRESS_HIGH:
		hw->dma_address = (uint64_t)value << 32 | (uint32_t)hw->dma_address;
		return true;
	case DMA_LENGTH:
		hw->dma_length = value;
		return true;
	case DMA_COMMAND:
		hw->dma_armed = true;
		hw->dma_moved = 0;
		run_dma(board);
		return value == DMA_START && hw->dma_length == hw->threshold * ROW_BYTES;
	default:
		return false;
	}
}

void board_write(struct board *board, int bar, uint32_t offset, unsigned int width, uint32_t value)
{
	if (bar == BOARD_DMA_BAR ?
		    write_dma(board, offset, width, value) :
		    width == sizeof(uint32_t) && write_register(board, offset, value))
		return;
	log_violation("write of %#x in %u bytes to BAR %d at %#x", value, width, bar, offset);
}

static bool read_register(struct board *board, uint32_t offset, uint32_t *value)
{
	const struct hardware *hw = &board->hw;

	switch (offset) {
	case REG_BASE_CLOCK:
		*value = BASE_CLOCK_HZ;
		return true;
	case REG_DIVISOR:
		*value = hw->divisor;
		return true;
	case REG_GAINS_0:
	case REG_GAINS_1:
		*value = hw->gains[offset == REG_GAINS_1];
		return true;
	case REG_THRESHOLD:
		*value = hw->threshold;
		return true;
	case REG_FIFO_COUNT:
		*value = hw->divisor ? fifo_rows(board) : fifo_words(board);
		return true;
	case REG_FIFO_DATA:
		*value = fifo_words(board) ? *fifo_take(board, 1) : WORD_INVALID;
		return true;
	case REG_CONTROL_0:
	case REG_CONTROL_1:
		*value = hw->control[offset == REG_CONTROL_1];
		return true;
	case REG_INTERRUPTS:
		*value = hw->status | hw->enables;
		return true;
	default:
		return offset == REG_RESET || offset == REG_SCAN_DIVISOR ||
		       offset == REG_EXTERNAL || offset == REG_REVISION;
	}
}

uint32_t board_read(struct board *board, int bar, uint32_t offset, unsigned int width)
{
	uint32_t value = 0;

	if (width != sizeof(uint32_t) ||
	    !(bar == BOARD_DMA_BAR ? offset == DMA_COMMAND : read_register(board, offset, &value)))
		log_violation("read of %u bytes from BAR %d at %#x", width, bar, offset);
	return value;
}
