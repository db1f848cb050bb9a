#pragma once

void add_accuracy_tests (void);
