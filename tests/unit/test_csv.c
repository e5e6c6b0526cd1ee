// SPDX-License-Identifier: GPL-2.0 OR MIT
/* CSV as instruments, loggers and spreadsheets write it. */
#include "unit/reading.h"

#define ROWS 600 /* more than the reader looks at before it starts */

/* Row i is at i / 100 s, and holds (20 + i % 50) thousandths of the unit. */
struct kind {
	const char *name, *head;
	/*
	 * Holds: {i} the row's number; {t} its time in s, {T} in ms; {m} the value in thousandths,
	 * {v} in units, {u} in millionths; {s} seconds as in a time of day, {f} their fraction.
	 * A comma before the letter makes the decimal mark a comma.
	 */
	const char *row;
	enum bpv_unit unit;
	const char *channel, *foot;
	double rate_hz;
	int64_t epoch_s;
};

#define A BPV_UNIT_AMPERE
#define V BPV_UNIT_VOLT
#define W BPV_UNIT_WATT
#define NONE BPV_UNIT_NONE
#define MARCH_25 1711324800

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/* clang-format off */
static const struct kind kinds[] = {
	{ "plain", "time_s,current_A\n", "{t},{v}\n", A },
	{ "no header", "", "{t},{v}\n", NONE },
	{ "values alone", "", "{v}\n", NONE, .rate_hz = 100 },
	{ "named values alone", "Current (mA)\n", "{m}\n", A, .rate_hz = 100 },
	{ "decimal commas alone", "Current (A)\n", "{,v}\n", A, .rate_hz = 100 },
	{ "row numbers", ",current_A\n", "{i},{v}\n", A, .rate_hz = 100 },
	{ "pandas index", ",time,power_W\n", "{i},{t},{v}\n", W },
	{ "time last", "I/mA,t/ms\n", "{m},{T}\n", A },
	{ "upper case", "TIME_MS,CURRENT_MA\n", "{T},{m}\n", A },
	{ "camel case", "timeMs,busVoltage,currentmA\n", "{T},5.1,{m}\n", A },
	{ "words", "Time Ms,Current M A\n", "{T},{m}\n", A },
	{ "Arduino", "millis,current_mA\r\n", "{T},{m}\r\n", A },
	{ "micro sign", "Time [s],Current [\u00b5A]\n", "{t},{u}\n", A },
	{ "Greek mu", "Time [s],Current [\u03bcA]\n", "{t},{u}\n", A },
	{ "Latin-1 micro", "Time [s],Current [\xb5" "A]\n", "{t},{u}\n", A },
	{ "wide brackets", "Time\uff08ms\uff09,Current\uff08uA\uff09\n", "{T},{u}\n", A },
	{ "power without current", "t,U (V),P (mW)\n", "{t},12,{m}\n", W },
	{ "symbols", "t (s),U (V)\n", "{t},{v}\n", V },
	{ "channel by number", "t,CH1,CH2\n", "{t},7,{v}\n", NONE, "2" },
	{ "channel without its unit", "t,In (mV),Out (mV)\n", "{t},7,{m}\n", V, "out" },
	{ "channel A is no unit", "Time,Channel A,Channel B\n", "{t},{v},1\n", NONE, "Channel A" },
	{ "ADC is no unit", "millis,ADC\n", "{T},{v}\n", NONE },
	{ "amperes DC", "t,Ch 101 (ADC)\n", "{t},{v}\n", A },
	{ "a rail is no unit", "t,current_mA_5V\n", "{t},{m}\n", A },
	{ "a power factor is no power", "t,Power (W),Power factor\n", "{t},{v},0.9\n", W },
	{ "a title of two lines", "\"Router\nboot\"\n\"t\",\"mA\"\n", "{t},{m}\n", A },
	{ "mark and CRLF", "\xef\xbb\xbftime_s,current_A\r\n", "{t},{v}\r\n", A },
	{ "old Mac", "time_s,current_A\r", "{t},{v}\r", A },
	{ "doubled CR", "time_s,current_A\r\r\n", "{t},{v}\r\r\n", A },
	{ "semicolons", "sep=;\nZeit (s);Strom (A)\n", "{,t};{,v}\n", A },
	{ "tabs", "time\tcurrent (A)\n", "{,t}\t{,v}\n", A },
	{ "blanks", "# time_s current_A\n", "  {t}   {v}\n", A },
	{ "numpy", "# time_s,current_A\n", "{t}e+00,{m}.000000000000000000e-03\n", A },
	{ "quotes", "\"time, s\",\"current, A\"\n", "\"{,t}\",\"{,v}\"\n", A },
	{ "thousands", "time_s,current_uA\n", "{t},\"{m},000\"\n", A },
	{ "thousands in spaces", "time_s;current_uA\n", "{,t};{m}\u00a0000\n", A },
	{ "title and empty rows", "Router boot,,\n,,\n\ntime_s,current_A,\n", "{t}, {v},\n,,\n",
	  A },
	{ "footer", "time_s,current_A\n", "{t},{v}\n", A, .foot = "\nAverage,0.04\nEnd" },
	{ "units in cells", "time,reading\n", "{T} ms,{m}mA\n", A },
	{ "commas twice", "Time (ms),Main Current (A)\n", "{T},00,{,v}\n", A },
	{ "Unix seconds", "timestamp,power_W\n", "171132480{t},{v}\n", W, .epoch_s = MARCH_25 },
	{ "Unix ms", "timestamp,power_W\n", "171132480{4},{v}\n", W, .epoch_s = MARCH_25 },
	{ "ISO", "entity,state,changed\n", "plug.x,{v},2024-03-25T02:00:{s}{f}+02:00\n",
	  NONE, .epoch_s = MARCH_25 },
	{ "date and time", "Date;Time;P [W]\n", "25.03.2024;00:00:{s}{,f};{,v}\n",
	  W, .epoch_s = MARCH_25 },
	{ "American", "when\tmA\n", "3/25/2024 12:00:{s}{f} AM\t{m}\n", A, .epoch_s = MARCH_25 },
	{ "month's name", "when,mA\n", "25-Mar-24 00:00:{s}{f},{m}\n", A, .epoch_s = MARCH_25 },
	{ "undecided date", "when,mA\n", "04/07/2021 00:00:{s}{f},{m}\n", A },
	{ "minutes as a spreadsheet shows them", "when,mA\n", "24:{s}{f},{m}\n", A },
	{ "coarse clock beside a fine one", "Time,Elapsed (s),mA\n", "10:00:{s},{t},{m}\n", A },
	{ "coarse stamps before fine ones", "board,host,mA\n", "00:00:{s},2024-03-25 00:00:{s}{f},{m}\n",
	  A, .epoch_s = MARCH_25 },
	{ "a board's clock before the host's", "millis,timestamp,mA\n", "{T},171132480{4},{m}\n",
	  A, .epoch_s = MARCH_25 },
	{ "a clock that restarts", "board (s),host (s),mA\n", "0{f},{t},{m}\n", A },
	{ "a unit that another clock shows", "Time,uptime,mA\n", "10:00:{s},{T},{m}\n", A },
	{ "a unit that a setting shows", "Sample rate,100\ntime,mA\n", "{T},{m}\n", A },
	{ "a query's bounds before its times", "#datatype,dateTime,dateTime,double\n,_start,_time,_value\n",
	  ",2024-03-24T00:00:00Z,2024-03-25T00:00:{s}{f}Z,{v}\n", NONE, .epoch_s = MARCH_25 },
	{ "basic ISO", "#time,current,voltage,power,charge,energy\n",
	  "20240325T0000{s}{f}Z,{v},5,1,0,0\n", A, .epoch_s = MARCH_25 },
	{ "Unix us under ms", "Time(ms),Main(mA),\n", "171132480{4}000,{m},\n", A, .epoch_s = MARCH_25 },
	{ "steps of a unit", ",V1 [10nV],I1L [10pA]\n", "{t},5,{u}00000\n", A },
	{ "an unnamed time last", "I1L [10pA],V1 [10nV],\n", "{u}00000,5,171132480{t}\n", A, .epoch_s = MARCH_25 },
	{ "phase A is no unit", "t,Active energy Wh (A)\n", "{t},{v}\n", NONE },
	{ "power of phase A", "t,Active power W (A)\n", "{t},{v}\n", W },
	{ "meter's buffer", "Count,600\nIndex,Reading,Unit,Range,Date,Time,Fractional Seconds\n",
	  "{i},{v},Amp DC,1,03/25/2024,00:00:{s},{f}\n", A, .epoch_s = MARCH_25 },
	{ "handheld meter", "No.,Time,Value,Unit\n", "{i},10:00:{s}{f},{m},mA DC\n", A },
	{ "power analyser", "Data log\nSample interval: 0.01\nSample,Volt avg 1,Curr avg 1\n",
	  "{i},5,{v}\n", NONE },
	{ "bench meter", "Start date:,03/25/2024\nSample interval:,0.010\nReading #,Reading\n",
	  "{i},{v}\n", NONE },
	{ "row of units", "x-axis,1,2\nsecond,Volt,Ampere\n-1,,\n", "{t},3,{v}\n",
	  A, .foot = "9,,\n" },
	{ "units in brackets", "Time,Channel A\n(ms),(mV)\n\n", "{T},{m}\n", V },
	{ "start and increment", "X,CH1,Start,Increment,\nSequence,Volt,-3e-1,1.0e-02\n",
	  "{i},{v},\n", V },
	{ "increment in the header", "CH1V,t0 =-5.0e-01, tInc = 1.0e-02,\n", "{v},,\n", V },
	{ "units for each channel", "Vertical Units,V,A\nLabel,,\nTIME,CH1,CH2\n", "{t},3,{v}\n",
	  A },
	{ "units in one cell", "Vertical Units,CH1:V CH2:A\nSource,CH1,CH2\nSecond,Value,Value\n",
	  "{t},3,{v}\n", A },
	{ "header at the side", "Vertical Units,V,,-0.01,0.020,\n", ",,,{t},{v},\n",
	  V, .foot = "" },
	{ "segments", "SCOPE,1,Waveform\nSegments,1,SegmentSize,600\nSegment,TrigTime,Since\n"
	  "#1,07-Mar-2007 07:39:21,0   \nTime,Ampl\n", "{t},{v}\n", NONE },
	{ "comments", "#Sample rate: 100Hz\n#Samples: 600\n\nTime (s),Channel 1 (V)\n",
	  "{t},{v}\n", V },
	{ "settings in quotes", "\"TraceName\",\"CH1\"\n\"VUnit\",\"A\"\n\"HResolution\",1.0E-02\n"
	  "\"HOffset\",-1.0E+00\n", ",{v}\n", A },
	{ "rate in a comment", "; Samplerate: 0.1 kHz\nmV\n", "{m}\n", V },
	{ "a rate's unit after a blank", "Sample rate: 0.1 kHz\nU_V I_mA\n", "5 {m}\n", A },
	{ "an interval's unit in its own cell", "Interval,10,ms\nmA\n", "{m}\n", A },
	{ "no first value after a tag", "tag,mA,t_s\nx,,-1\n", "x,{m},{t}\n", A },
	{ "in s", "in s,C1 in mV\n", "{t},{m}\n", V },
	{ "interval with a unit", "Time interval  :,10.0mS\nindex,CH1_Voltage(mV)\n", "{i},{m}\n",
	  V },
	{ "lab software", "Y_Unit_Label\tAmps\nDelta_X\t0,010000\n***End_of_Header***\n"
	  "X_Value\tInput\tComment\n", "\t{,v}\n", A },
};
/* clang-format on */

static void append_field(GString *text, char letter, bool comma, int row)
{
	size_t start = text->len;
	int thousandths = 20 + row % 50;
	const struct {
		char letter;
		int digits, decimals;
		double value;
	} fields[] = {
		{ 'i', 0, 0, row },
		{ 't', 0, 3, row / 100.0 },
		{ 'T', 0, 0, row * 10 },
		{ '4', 4, 0, row * 10 },
		{ 'm', 0, 0, thousandths },
		{ 'v', 0, 3, thousandths / 1e3 },
		{ 'u', 0, 0, thousandths * 1e3 },
		{ 's', 2, 0, floor(row / 100.0) },
		{ 'f', 0, 3, row % 100 / 100.0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (fields[i].letter == letter)
			g_string_append_printf(text, "%0*.*f", fields[i].digits, fields[i].decimals,
					       fields[i].value);
	if (letter == 'f')
		g_string_erase(text, start, 1);
	if (comma)
		g_strdelimit(text->str + start, ".", ',');
}

static GString *write_kind(const struct kind *kind)
{
	GString *text = g_string_new(kind->head);

	for (int row = 0; row < ROWS; row++) {
		for (const char *at = kind->row; *at; at++) {
			if (*at != '{') {
				g_string_append_c(text, *at);
				continue;
			}
			append_field(text, at[1 + (at[1] == ',')], at[1] == ',', row);
			at = strchr(at, '}');
		}
	}
	return g_string_append(text, kind->foot ?: "");
}

static bool is_right(const struct kind *kind, const struct samples *read)
{
	/* A header at the side has a row of its own. */
	size_t first = read->values->len - ROWS;

	if (read->error || first > (kind->foot && !*kind->foot) ||
	    read->signal.unit != kind->unit || fabs(read->signal.rate_hz - 100) > 1e-6 ||
	    read->signal.epoch_us != kind->epoch_s * G_USEC_PER_SEC)
		return false;
	for (size_t i = 0; i < ROWS; i++)
		if (!(fabs(sample(read, first + i) - (20 + i % 50) / 1e3) < 1e-8))
			return false;
	return true;
}

static void every_kind_gives_the_same_samples(void **state)
{
	size_t wrong = 0;

	for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
		struct bpv_read_options options = { (char *)kind->channel, kind->rate_hz };
		g_autoptr(GString) text = write_kind(kind);
		g_auto(samples) read = read_bytes(text->str, text->len, &options);

		if (is_right(kind, &read))
			continue;
		print_error("%s: %s; %u samples at %g Hz in '%s', from %g\n", kind->name,
			    read.error ? read.error->message : "wrong", read.values->len,
			    read.signal.rate_hz, bpv_unit_name(read.signal.unit),
			    read.values->len ? sample(&read, 0) : NAN);
		wrong++;
	}
	assert_int_equal(wrong, 0);
}

static void utf16_is_read(void **state)
{
	g_autoptr(GString) text = write_kind(&kinds[0]);
	size_t size;
	g_autofree char *wide = g_convert(text->str, -1, "UTF-16", "UTF-8", NULL, &size, NULL);
	g_auto(samples) whole = read_bytes(wide, size, NULL),
			cut = read_bytes(wide, size - 1, NULL);

	assert_true(is_right(&kinds[0], &whole));
	assert_error(&cut, "cut short");
}

#define HEAD "time_s,current_A\n"
#define GOOD HEAD "0.0,0.10\n0.1,0.20\n0.2,0.30\n"

static void faults_name_their_line_and_cause(void **state)
{
	static const char *const faults[][2] = {
		{ "", "the file is empty" },
		{ HEAD, "no samples" },
		{ HEAD "0,1\n", "times never advance" },
		{ HEAD "0.0,off\n0.1,0.2\n0.2,0.2\n", "line 2: 'off' is not a number" },
		{ HEAD "#DIV/0!,0.2\n0.1,0.2\n0.2,0.2\n", "line 2: '#DIV/0!' is not a time" },
		{ HEAD "about 0.0,0.2\n0.1,0.2\n0.2,0.2\n", "line 2: 'about 0.0' is not a time" },
		{ "time,U (V),I (mA)\n0.0,5.0,\n0.1,5.1,\n", "line 2: 'I (mA)' is empty" },
		{ "tag,mA,t_s\nx,off,0\nx,7,1\nx,5,2\n", "line 2: 'off' is not a number" },
		{ "Time,Channel A\n(\u043c\u0441),(V)\n0.1,1\n0.2,2\n", "seconds or milliseconds" },
		{ "#\n1 \n2 \n", "--rate" },
		{ GOOD "0.3,open\n0.4,0.1\n", "line 5: 'open' is not a number" },
		{ GOOD "nan,nan\n", "line 5: 'nan' is not a time" },
		{ GOOD "restart\n0.4,0.1\n", "line 5: 'restart' is not a time" },
		{ GOOD "0.3,9.9E37\n", "line 5: '9.9E37' is an overload" },
		{ GOOD "0.3,5 V\n", "line 5: '5 V' is not a number" },
		{ HEAD "0.2,1\n0.1,2\n0.0,3\n", "its times run backwards" },
		{ "timestamp,mA\n0,1\n10,2\n20,3\n", "--time 'timestamp:ms'" },
		{ "t,mA\n0.0,1\n10.0,2\n20.0,3\n", "seconds or milliseconds" },
		{ "t,mA\n0.4,1\n10.3,2\n20.6,3\n", "seconds or milliseconds" },
		{ "1203,2.0\n1213,3.0\n1223,4.0\n", "--time '1:ms'" },
		{ "t,mA\n1200000000,1\n1200010000,2\n", "seconds or milliseconds" },
		{ "Time(ms),Main(mA),\n0.0300,2,\n0.0302,3,\n", "--time 'Time(ms):s'" },
		{ "t,W\n1711324800000000 ms,1\n1711324800000200 ms,2\n", "unit in the cells" },
		{ "entity_id,state,t_s\na,5,0\na,1,1\nb,2,0\n", "line 4: 'b' follows 'a'" },
		{ GOOD "0.3,0.10.4,0.10\n", "line 5: '0.10.4' is not a number" },
		{ GOOD "0.3,0,10\n0.4,0.10\n", "line 5: 3 cells" },
		{ GOOD "0.3", "line 5: the file is cut short" },
		{ GOOD "0.3,", "line 5: the file is cut short" },
		{ GOOD "0.3,0.1", "line 5: the file is cut short" },
		{ "0.1\n0.2\n", "--rate" },
		{ "0,5\n1,7\n2,4\n", "--rate" },
		{ "t_s,CH1,CH2\n0,1,2\n1,1,2\n", "--channel from: 1 'CH1', 2 'CH2'" },
		{ "t_s,I1 (A),I2 (A)\n0,1,2\n1,1,2\n", "--channel" },
		{ "t_s,Power (W),current_state\n0,5,1\n1,7,1\n", "--channel" },
		{ "t_s,\"Current\n(mA)\"\n0,1\n1,2\n", "line 1: a quoted cell does not end" },
		{ "t_s,mA,note\n0,1,\n1,2,\"a\nb\"\n2,3,\n", "line 3: a quoted cell does not end" },
		{ "t_s\tmA\n0\t998\n1\t1,002\n", "line 3: '1,002' has a comma that could mark" },
		{ "t,I\n0,0,5\n1,0,7\n", "both decimal mark and separator" },
		{ "t,mA\n01/02/2024 10:00,1\n03/02/2024 10:00,1\n",
		  "line 3: the day or the month" },
		{ "t_s,Value,Unit\n0,1,mA\n1,1,V\n", "line 3: the unit changes to 'V'" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		g_auto(samples) read = read_text(faults[i][0]);

		assert_error(&read, faults[i][1]);
	}
}

static void assert_reads(const char *text, double rate_hz, const float *values, size_t count)
{
	g_auto(samples) read = read_text(text);

	assert_no_error(&read);
	assert_float_equal(read.signal.rate_hz / rate_hz, 1, 1e-5);
	assert_int_equal(read.values->len, count);
	for (size_t i = 0; i < count; i++)
		if (isnan(values[i]) ? !isnan(sample(&read, i)) :
				       !(fabsf(sample(&read, i) - values[i]) < 1e-6))
			fail_msg("sample %zu is %g, not %g", i, sample(&read, i), values[i]);
}

#define ASSERT_READS(text, rate_hz, ...)                      \
	assert_reads(text, rate_hz, (float[]){ __VA_ARGS__ }, \
		     G_N_ELEMENTS(((float[]){ __VA_ARGS__ })))

static void times_decide_where_samples_go(void **state)
{
	ASSERT_READS(HEAD "\uff10,\uff11\uff0e5\n1,2\n", 1, 1.5, 2);
	ASSERT_READS("1,1711324800.0\n0,1711324800.5\n3,1711324801.0\n", 2, 1, 0, 3);
	ASSERT_READS(
		"Sample Rate,10\n,I [A],U [V]\n1711324800.0,1,5\n,2,5\n,3,5\n1711324800.3,4,5\n,5,5\n,6,5\n",
		10, 1, 2, 3, 4, 5, 6);
	ASSERT_READS(GOOD "0.3,0.40", 10, 0.1, 0.2, 0.3, 0.4);
	ASSERT_READS(HEAD "0,1\n1,2\n1,4\n2,5\n", 1, 1, 3, 5);
	ASSERT_READS(HEAD "0,1\n1,2\n2,3\n8,4\n9,5\n", 1, 1, 2, 3, NAN, NAN, NAN, NAN, NAN, 4, 5);
	ASSERT_READS(HEAD "0,1\n1,2\n# gap: 1 lost\n3,4\n4,5\n", 1, 1, 2, NAN, 4, 5);
	ASSERT_READS("t,W\n23:59:59,1\n00:00:00,2\n00:00:01,3\n", 1, 1, 2, 3);
	ASSERT_READS("t,W\n04/07/2021 23:59:59,1\n04/08/2021 00:00:00,2\n", 1, 1, 2);
	ASSERT_READS("date,W\n45000.0,1\n45000.5,2\n", 2.0 / 86400, 1, 2);
	ASSERT_READS("t_s,Value,Unit\n0,900,mA\n1,1.1,A\n", 1, 0.9, 1.1);
	ASSERT_READS("t_s;W\n0;1\n1;1,250\n", 1, 1, 1.25);
}

static void a_row_without_a_value_is_a_hole(void **state)
{
	ASSERT_READS(HEAD "0,NaN\n1,1\n2,2\n3,n/a\n4,4\n5,5\n6,\n7,7\n8,#N/A\n", 1, 1, 2, NAN, 4, 5,
		     NAN, 7);
	ASSERT_READS("# Interval: 1\nV,mA\n5,1\n5,\n5,nan\n5,4\n", 1, 0.001, NAN, NAN, 0.004);
	ASSERT_READS("t_s,W,V\n0,1,\n0.5,,5\n1,2,\n1.5,,5\n2,3,\n2.5,,5\n3,4,\n", 1, 1, 2, 3, 4);
	ASSERT_READS("# Interval: 1\nindex,W\n0,1\n1,2\n4,5\n", 1, 1, 2, NAN, NAN, 5);
	ASSERT_READS("W,t_s,kind\n1,0,M\n2,1,M\n1.5,unplug,EVENT\n3,2,M\n", 1, 1, 2, 3);
	ASSERT_READS("kind,t_s,W\nM,0,1\nM,1,2\nEVENT,unplug,1.5\nM,2,3\n", 1, 1, 2, 3);
}

static void options_overrule_the_file(void **state)
{
	static const struct {
		const char *text;
		struct bpv_read_options options;
		double rate_hz, first;
		const char *error;
	} cases[] = {
		{ GOOD "\nAverage,0.2\n", { .rate_hz = 50 }, 50, 0.1 },
		{ "Interval,1\nmA\n1\n2\n3\n", { .rate_hz = 50 }, 50, 0.001 },
		{ "t,W\n10:00:02,1\n10:00:01,2\n10:00:01,3\n", { .rate_hz = 50 }, 50, 1 },
		{ "0,1\n10,2\n20,3\n", { .rate_hz = 50, .unit = "mA" }, 50, 0.001 },
		{ "0,1\n10,2\n20,3\n", { .time = "1:ms" }, 100, 1 },
		{ "t,mA\n0,1\n10,2\n20,3\n", { .time = ":us", .unit = "mA" }, 1e5, 0.001 },
		{ "t_ms,W\n0,1\n10,2\n20,3\n", { .time = "t_ms:s" }, 0.1, 1 },
		{ "t_s,a:b,W\n0,0.2,1\n1,0.4,2\n2,0.6,3\n", { .time = "A:B" }, 5, 1 },
		{ GOOD "# gap\n9,1\n",
		  { .rate_hz = 1 },
		  .error = "line 5: only the file's own times" },
		{ GOOD, { .unit = "mA" }, .error = "a unit of their own" },
		{ GOOD, { .time = "clock" }, .error = "--time from: 1 'time_s', 2" },
		{ "t,W\n10:00:01,1\n10:00:02,2\n", { .time = "t:ms" }, .error = "take no unit" },
		{ "Interval,1\nmA\n1\n2\n", { .time = ":ms" }, .error = "no time column" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(samples) read =
			read_bytes(cases[i].text, strlen(cases[i].text), &cases[i].options);

		if (cases[i].error) {
			assert_error(&read, cases[i].error);
			continue;
		}
		assert_no_error(&read);
		assert_int_equal(read.values->len, 3);
		assert_float_equal(read.signal.rate_hz / cases[i].rate_hz, 1, 1e-6);
		assert_float_equal(sample(&read, 0), cases[i].first, 1e-7);
	}
}

/* It is scanned in pieces, which must join up around rows that need thought. */
static void a_large_file_keeps_its_order_and_line_numbers(void **state)
{
	const int rows = 1200000, odd = 500001;
	g_autoptr(GString) text = g_string_new(HEAD);
	g_auto(samples) whole = { 0 }, faulty = { 0 };

	for (int i = 0; i < rows; i++)
		g_string_append_printf(text, i == odd ? "%d,\"%d\"\n" : "%d,%d\n", i, i);
	whole = read_text(text->str);
	assert_no_error(&whole);
	assert_int_equal(whole.values->len, rows);
	for (int i = 0; i < rows; i++)
		assert_true(sample(&whole, i) == i);
	text->str[text->len - 2] = 'x';
	faulty = read_text(text->str);
	assert_error(&faulty, "line 1200001: '119999x' is not a number");
}

static void numbers_equal_strtod(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	g_autoptr(GString) text = g_string_new(NULL);
	struct bpv_read_options options = { .rate_hz = 1 };
	g_auto(samples) read = { 0 };
	float expected[5000];

	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
		double value =
			g_rand_double_range(rand, -1, 1) * exp10(g_rand_int_range(rand, -25, 9));
		size_t start = text->len;

		g_string_append_printf(text, i % 2 ? "%.*f\n" : "%+.*E\n",
				       g_rand_int_range(rand, 0, 25), value);
		expected[i] = g_ascii_strtod(text->str + start, NULL);
	}
	read = read_bytes(text->str, text->len, &options);
	assert_no_error(&read);
	assert_int_equal(read.values->len, G_N_ELEMENTS(expected));
	assert_memory_equal(read.values->data, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_gives_the_same_samples),
		cmocka_unit_test(utf16_is_read),
		cmocka_unit_test(faults_name_their_line_and_cause),
		cmocka_unit_test(times_decide_where_samples_go),
		cmocka_unit_test(a_row_without_a_value_is_a_hole),
		cmocka_unit_test(options_overrule_the_file),
		cmocka_unit_test(a_large_file_keeps_its_order_and_line_numbers),
		cmocka_unit_test(numbers_equal_strtod),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
