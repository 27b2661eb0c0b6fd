// As much of Arduino as the example sketch uses. The serial port reads the file serial.txt, a few
// bytes at a time, and writes to standard output.
#pragma once

#include <stdio.h>

// A sketch's own names must not collide with macros such as these.
#define INPUT 0
#define OUTPUT 1
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

struct MockSerial {
    FILE *file;
    int arrived;

    void begin(unsigned long) {
        file = fopen("serial.txt", "r");
    }
    explicit operator bool() const {
        return file != nullptr;
    }
    int available() {
        return arrived > 0 && ungetc(getc(file), file) != EOF ? arrived : 0;
    }
    int read() {
        arrived--;
        return getc(file);
    }
    void print(const char *text) {
        fputs(text, stdout);
    }
    void print(double value, int digits) {
        printf("%.*f", digits, value);
    }
    void println(const char *text) {
        puts(text);
    }
};

static MockSerial Serial;

static inline unsigned long millis() {
    return 0;
}

void setup();
void loop();

int main() {
    setup();
    while (!feof(Serial.file)) {
        Serial.arrived = 7;
        loop();
    }
}
