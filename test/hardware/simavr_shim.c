/* An emulated Uno with encoders, switches and a serial line on its pins. emulated_board.py is its Python face. */
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdlib.h>

enum { CYCLES_PER_US = 16, CYCLES_PER_BYTE = 16000000 / 11520, ENCODERS = 3, QUEUE_BYTES = 1 << 16 };
enum { PINC = 0x26, PORTC = 0x28, PIND = 0x29 };

typedef struct {
  uint8_t bytes[QUEUE_BYTES];
  uint16_t head, tail;
} Queue;

typedef struct {
  avr_t *avr;
  avr_irq_t *encoder_pins, *uart;
  uint64_t cycle, next_byte; /* simavr's own cycle count and timers do not survive a reset */
  int64_t positions[ENCODERS];
  uint8_t levels, open_switches;
  Queue to_board, to_host;
} Uno;

static int push(Queue *queue, uint8_t byte) {
  if ((uint16_t)(queue->tail + 1) == queue->head) return 0;
  queue->bytes[queue->tail++] = byte;
  return 1;
}

static void on_uart_output(avr_irq_t *irq, uint32_t byte, void *uno) { push(&((Uno *)uno)->to_host, byte); }

static void discard_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

Uno *uno_open(const char *elf) {
  static elf_firmware_t firmware; /* simavr has no call that frees one, so it is read once */
  avr_global_logger_set(discard_log);
  if (!firmware.flash && elf_read_firmware(elf, &firmware)) return NULL;
  firmware.frequency = CYCLES_PER_US * 1000000;
  firmware.eeprom = NULL; /* uploading a sketch leaves the EEPROM as it was */

  Uno *uno = calloc(1, sizeof *uno);
  avr_t *avr = uno->avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  uint32_t no_sleeping_or_printing = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_sleeping_or_printing);
  uno->uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
  avr_irq_register_notify(uno->uart + UART_IRQ_OUTPUT, on_uart_output, uno);
  uno->encoder_pins = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 0);
  /* simavr takes a pull-up for a rising edge, and would then drop the real one as a repeat. */
  for (int pin = 2; pin < 8; pin++) uno->encoder_pins[pin].flags &= ~IRQ_FLAG_FILTERED;
  return uno;
}

void uno_close(Uno *uno) {
  avr_terminate(uno->avr);
  free(uno->avr);
  free(uno);
}

void uno_reset(Uno *uno) { avr_reset(uno->avr); }

uint8_t *uno_memory(Uno *uno) { return uno->avr->data; }

void uno_set_switches(Uno *uno, int open_switches) { uno->open_switches = open_switches; }

int uno_write(Uno *uno, const uint8_t *bytes, int size) {
  int written = 0;
  while (written < size && push(&uno->to_board, bytes[written])) written++;
  return written;
}

int uno_read(Uno *uno, uint8_t *bytes) {
  int size = 0;
  while (uno->to_host.head != uno->to_host.tail) bytes[size++] = uno->to_host.bytes[uno->to_host.head++];
  return size;
}

/* Sends the program counter to an endless loop in unused flash. */
void uno_hang(Uno *uno, int interrupts_enabled) {
  uint8_t jump_to_self[] = {0xFF, 0xCF};
  uno->avr->pc = uno->avr->flashend - 3;
  avr_loadcode(uno->avr, jump_to_self, 2, uno->avr->pc);
  uno->avr->sreg[S_I] = interrupts_enabled;
}

/* Moves an encoder at once. One step is an edge; two change both channels together. */
void uno_jump(Uno *uno, int encoder, int steps) {
  static const uint8_t a_leads_b[] = {0, 1, 3, 2};
  int first_pin = 2 + 2 * encoder;
  uno->positions[encoder] += steps;
  uint8_t changed = (uno->levels ^ a_leads_b[uno->positions[encoder] & 3] << first_pin) & 3 << first_pin;
  uno->levels ^= changed;
  /* Else simavr polls D2 and D3 on every cycle while they are low, for the unused INT0 and INT1: 8x slower. */
  for (int line = 0; line < 2; line++) avr_extint_set_strict_lvl_trig(uno->avr, line, 0);
  for (int pin = first_pin; pin < first_pin + 2; pin++)
    if (changed >> pin & 1) avr_raise_irq(uno->encoder_pins + pin, uno->levels >> pin & 1);
}

/* Runs at least one instruction, and stops by `cycles` or at simavr's next event. */
static void run(Uno *uno, uint64_t cycles) {
  avr_t *avr = uno->avr;
  avr->data[PIND] = uno->levels;
  avr->data[PINC] = uno->open_switches & avr->data[PORTC]; /* an open switch is high only with its pull-up */
  avr->run_cycle_limit = CYCLES_PER_BYTE;
  if (avr->run_cycle_count > cycles) avr->run_cycle_count = cycles;
  avr_cycle_count_t before = avr->cycle;
  avr_run(avr);
  if (avr->cycle > before) uno->cycle += avr->cycle - before;
}

/* Runs until `until_us` while each encoder moves to its target in even steps. Returns 0 if the core crashed. */
int uno_advance(Uno *uno, uint64_t until_us, const int64_t *targets) {
  const uint64_t end = until_us * CYCLES_PER_US;
  double next_edge[ENCODERS], spacing[ENCODERS];
  for (int i = 0; i < ENCODERS; i++) {
    int64_t edges = llabs(targets[i] - uno->positions[i]);
    spacing[i] = edges && end > uno->cycle ? (double)(end - uno->cycle) / edges : 0;
    next_edge[i] = uno->cycle + spacing[i] / 2;
  }
  for (;;) {
    uint64_t next = end;
    for (int i = 0; i < ENCODERS; i++) {
      for (; uno->positions[i] != targets[i] && next_edge[i] <= uno->cycle; next_edge[i] += spacing[i])
        uno_jump(uno, i, targets[i] > uno->positions[i] ? 1 : -1);
      if (uno->positions[i] != targets[i] && next_edge[i] < next) next = next_edge[i] + 1;
    }
    if (uno->cycle >= end) return 1;
    if (uno->to_board.head != uno->to_board.tail && uno->cycle >= uno->next_byte) {
      avr_raise_irq(uno->uart + UART_IRQ_INPUT, uno->to_board.bytes[uno->to_board.head++]);
      uno->next_byte = uno->cycle + CYCLES_PER_BYTE;
    }
    if (uno->next_byte > uno->cycle && uno->next_byte < next) next = uno->next_byte;
    run(uno, next - uno->cycle);
    if (uno->avr->state != cpu_Running) return 0;
  }
}
